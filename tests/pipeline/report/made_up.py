"""The results of a run that never happened, with figures that are easy to check by hand."""

from dataclasses import replace
from typing import get_args, get_type_hints

import numpy as np

from pipeline.report.facts import About, Facts
from pipeline.scoring.metrics import accuracy
from pipeline.tasks.classify.results import Classified, ExportedClassifier
from pipeline.tasks.classify.scoring import by_class
from stm32_export.boards import BOARDS

BOARD = BOARDS["NUCLEO-F401RE"]
LAYERS = [
    {"name": "a", "operator": "CONV_2D", "output_shape": [1, 8, 8, 4], "macs": 900, "weight_bytes": 2048},
    {"name": "b", "operator": "SOFTMAX", "output_shape": [1, 3], "macs": 0, "weight_bytes": 0},
]
CURVE = [
    {"threshold": low, "answered": answered, "accuracy": right}
    for low, answered, right in ((0, 1, 0.9), (0.6, 0.8, 0.95), (0.9, 0.1, 1), (0.98, 0, None))
]


def history(accuracy=0.98, val_accuracy=0.97, sides=(16, 16, 24, 32)):
    return [
        {"epoch": epoch, "height": side, "width": side, "loss": 1 / epoch, "val_loss": 1.2 / epoch}
        | {"accuracy": accuracy * epoch / len(sides), "val_accuracy": val_accuracy * epoch / len(sides)}
        for epoch, side in enumerate(sides, 1)
    ]


def facts(confusion=((97, 2, 1), (1, 97, 2), (2, 1, 97)), classes=("cat", "dog", "fox"), **changes):
    """A good run. A change to a stage's results is merged into them."""
    cells = [(truth, answer) for (truth, answer), count in np.ndenumerate(confusion) for _ in range(count)]
    labels, answers = np.array(cells).T
    score = dict(accuracy(answers, labels)) | {"bytes": 10240}
    counts = {
        split: dict.fromkeys(classes, count) for split, count in (("train", 800), ("val", 100), ("test", 100))
    }
    run = Facts(
        about=About("2031-04-05T10:00:00", "2031-04-06", 7, {"train.epochs": "4"}, {"tensorflow": "2.22.0"}),
        files="images",
        samples="images",
        camera=False,
        exported={"threshold_source": "validation"},
        model="resnet8, width 1",
        shape=(32, 32, 3),
        input="32x32 rgb",
        preparation="",
        sensor_note="",
        weight_bits=8,
        lacks=(),
        taught={},
        from_file=False,
        pretrained=False,
        class_weights=False,
        stopped_early=False,
        qat_learning_rate=5e-5,
        sample=False,
        history=history(),
        data={
            "counts": counts,
            "findings": {"conflicts": 0},
            "warnings": [],
            "native_size": [32, 32],
            "train_size": [32, 32],
        },
        train={"epochs": 4, "best_epoch": 4, "parameters": 1000, "seconds": 150},
        quantize={"shipped": "qat", "epochs": 2, "seconds": 30}
        | {"val_accuracy": dict.fromkeys(("float", "ptq", "qat"), score["accuracy"])},
        export_c={
            "macs": 900,
            "layers": [
                LAYERS[0] | {"instructions": 3000, "weight_bits": 4},
                LAYERS[1] | {"instructions": 1000},
            ],
        },
        firmware={"board": BOARD, "named": True, "fits": True, "verdict": "", "self_test": {"images": 3}}
        | {"flash_bytes": 256 * 1024, "flash_available_bytes": 384 * 1024, "instructions": 4000}
        | {"ram_bytes": 48 * 1024, "ram_available_bytes": 72 * 1024, "estimated_ms": 0.07},
        emulate=None,
        evaluate={
            "shipped": "qat",
            "images": len(labels),
            "classes": list(classes),
            "onnx": score | {"agreement": 1},
        }
        | dict.fromkeys(("float", "ptq", "qat"), score)
        | {"sure": CURVE[1], "coverage": CURVE}
        | dict(
            zip(("confusion", "per_class"), by_class(answers, labels, list(classes), labels > 0), strict=True)
        ),
    )
    merged = {key: (getattr(run, key) or {}) | new for key, new in changes.items() if isinstance(new, dict)}
    run = replace(run, **changes | merged)
    kinds = {key: get_args(kind) or [kind] for key, kind in get_type_hints(Facts).items()}
    kinds |= {"exported": [ExportedClassifier], "evaluate": [Classified]}
    typed = {key: _typed(kinds[key][0], value) for key, value in vars(run).items() if isinstance(value, dict)}
    return replace(run, **typed)


def _typed(kind, values):
    """A record in which the fields that no test looks at hold anything."""
    blanks = {str: "", int: 0, float: 0}
    filled = {}
    for key, field in kind.model_fields.items():
        inner = next((k for k in get_args(field.annotation) if hasattr(k, "model_fields")), None)
        value = values.get(key)
        if inner and value:
            filled[key] = (
                [_typed(inner, dict(one)) for one in value]
                if isinstance(value, list)
                else _typed(inner, value)
            )
        elif key in values or field.is_required():
            filled[key] = values.get(key, blanks.get(field.annotation))
    return kind(**filled)


def without_qat(learning_rate):
    """Fine-tuning was turned off (None), or it diverged at this rate. Rounding alone cost 3 points."""
    quantize = {"shipped": "ptq", "epochs": 0, "val_accuracy": {"float": 0.99, "ptq": 0.96, "qat": None}}
    return facts(qat_learning_rate=learning_rate, quantize=quantize, evaluate={"qat": None, "shipped": "ptq"})
