"""One self-contained page on the run."""

from typing import Any

import numpy as np

from pipeline.data.store import load_split
from pipeline.report.facts import Facts, read_history
from pipeline.report.mistakes import worst_mistakes
from pipeline.report.page import render
from pipeline.runs.job import Job


def run(job: Job) -> dict[str, Any]:
    config, plan = job.config, job.plan
    history = read_history(job.run / "train" / "history.csv")
    facts = Facts(
        model=config.model.file.name if config.model.file else f"{plan.model}, width {plan.width:g}",
        shape=plan.shape,
        resize=config.input.resize,
        from_file=config.model.file is not None,
        pretrained=plan.pretrained,
        class_weights=config.train.class_weights is not None,
        sample=config.data.path is None,
        stopped_early=len(history) < len(job.results("augment")["epochs"]),
        qat_learning_rate=None if config.quantize.epochs == 0 else config.quantize.learning_rate,
        history=history,
        data=job.results("data"),
        train=job.results("train"),
        quantize=job.results("quantize"),
        export_c=job.results("export-c"),
        firmware=job.results("firmware"),
        emulate=job.results("emulate") if "emulate" in job.up_to_date else None,
        evaluate=job.results("evaluate"),
    )
    scores = np.load(job.run / "evaluate" / "scores.npy")
    mistakes = worst_mistakes(load_split(job.run / "data", "test"), scores, plan.classes)
    (job.out / "index.html").write_text(render(facts, mistakes), encoding="utf-8")
    return {}
