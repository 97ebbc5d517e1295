import re
from pathlib import Path

import pytest

import pipeline.report
from pipeline.config.schema import Config
from pipeline.config.validation import schema_keys
from pipeline.runs.settings import Options, Settings
from pipeline.tasks.classify.advice import advise
from tests.pipeline.report.made_up import facts, history, without_qat

FAIR = ((80, 10, 10), (10, 80, 10), (10, 10, 80))
UNEVEN = {"train": {"cat": 900, "dog": 800, "fox": 100}, "val": {"cat": 300}}
FEW = {"train": {"cat": 30, "dog": 30, "fox": 30}, "val": {"cat": 300}}
UNCHANGED = {"best_epoch": 0, "val_accuracy": 0.82}
ROOMY = {"flash_bytes": 1024, "ram_bytes": 2048}

CASES = [
    (
        facts(firmware={"fits": False, "verdict": "RAM is over by 3 KiB.", "self_test": None}),
        "smaller model",
        "by 3 KiB",
    ),
    (facts(((270, 0, 0), (20, 0, 0), (10, 0, 0))), "Do not deploy", "would score 90.0%"),
    (facts(data={"findings": {"conflicts": 7}}), "labels that disagree", ": 7."),
    (
        facts(FAIR, quantize={"val_accuracy": {"float": 0.97, "qat": 0.97}}),
        "like the test's",
        "97.0% on the validation",
    ),
    (
        facts(FAIR, history=history(0.99, 0.8)),
        "more varied images",
        "99% of its training split right, but 80%",
    ),
    (facts(FAIR, data={"counts": FEW}), "Add more images", "has 30 to train on"),
    (facts(FAIR, history=history(0.78, 0.8)), "Train for longer", "train.epochs=8"),
    (facts(quantize={"val_accuracy": {"float": 0.99, "qat": 0.96}}), "8 bits", "3.0 points"),
    (facts(((90, 0, 10), (1, 99, 0), (5, 0, 95))), "“cat” and “fox”", "15 of the 16 mistakes"),
    (facts(data={"counts": UNEVEN}), "Even out", "“cat” has 900 to train on and “fox” has 100"),
    (facts(((10, 0, 0), (0, 10, 0), (0, 0, 10))), "Test on more", "from 89% to 100%"),
    (
        facts(FAIR, history=[], train=UNCHANGED | {"epochs": 0}, firmware=ROOMY),
        "spare memory",
        "383.0 KiB of flash",
    ),
    (facts(train=UNCHANGED), "more gently", "82.0% on the validation split as it came"),
    (without_qat(None), "8 bits cost", "quantize.epochs=3"),
    (without_qat(1e-4), "lower rate", "quantize.learning_rate=1e-05"),
    (facts(lacks=("weights.h5",)), "pretrained weights", "without weights.h5"),
    (facts(FAIR, taught={"teaches": True, "accuracy": 0.93}), "unlabelled", "93% from your labels"),
    (facts(taught={"suspect_count": 4}), "teacher doubts", "to 4 of them"),
    (facts(sample=True), "your own photos", "data.path"),
]


def test_a_good_run_is_told_only_to_try_the_chip():
    assert [advice.title for advice in advise(facts())] == ["Run it on the chip"]


@pytest.mark.parametrize(("run", "title", "figure"), CASES, ids=[case[1] for case in CASES])
def test_each_trouble_comes_first_with_its_own_figures(run, title, figure):
    first = advise(run)[0]
    assert title in first.title
    assert figure in f"{first.reason} {first.setting}"


@pytest.mark.parametrize("accuracy", [0.7, 0.99])
def test_epochs_that_were_not_kept_give_no_advice(accuracy):
    titles = [advice.title for advice in advise(facts(FAIR, history=history(accuracy, 0.7), train=UNCHANGED))]
    assert titles == ["Fine-tune more gently, or not at all", "Run it on the chip"]


def test_a_run_that_stopped_early_is_not_told_to_train_for_longer():
    run = facts(FAIR, history=history(0.78, 0.8), stopped_early=True)
    assert [advice.title for advice in advise(run)] == ["Run it on the chip"]


def test_a_model_file_is_not_offered_the_keys_of_a_built_in_model():
    spare = advise(facts(FAIR, from_file=True, firmware=ROOMY))[0]
    assert "A larger one (model.file)" in spare.reason


def test_every_suggested_setting_is_accepted_as_it_is_printed():
    settings = {advice.setting for run, _, _ in CASES for advice in advise(run) if advice.setting}
    assert len({setting.partition("=")[0] for setting in settings}) == 6
    for setting in settings:
        assert Settings().updated(Options.parse(settings=setting)).config() != Config()


def test_every_key_that_the_page_names_is_in_the_config():
    folder = Path(pipeline.report.__file__).parents[1]
    text = "".join(file.read_text("utf-8") for file in [*folder.rglob("advice.py"), *folder.rglob("*.html")])
    sections = "|".join(Config.model_fields)
    # In a sentence, a setting or <code>; the templates' own expressions go.
    named = set(re.findall(rf"""[ (">]((?:{sections})\.[\w.]*\w)""", re.sub(r"\{[{%].*?[}%]\}", "", text)))
    assert (
        {"input.size", "model.width", "train.optimizer.learning_rate"} <= named <= dict(schema_keys()).keys()
    )
