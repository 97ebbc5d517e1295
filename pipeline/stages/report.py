"""One self-contained page on the run."""

import numpy as np

from pipeline.report.facts import Facts, read_history
from pipeline.report.mistakes import worst_mistakes
from pipeline.report.page import render
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.emulate import Emulated
from pipeline.results.evaluate import Evaluated
from pipeline.results.export_c import ExportedC
from pipeline.results.firmware import Linked
from pipeline.results.quantize import Quantized
from pipeline.results.report import Reported
from pipeline.results.train import Trained
from pipeline.runs.job import Job


def run(job: Job) -> Reported:
    config, plan = job.config, job.plan
    history = read_history(job.results(Trained).history_file)
    facts = Facts(
        model=config.model.file.name if config.model.file else f"{plan.model}, width {plan.width:g}",
        shape=plan.shape,
        resize=config.input.resize,
        from_file=config.model.file is not None,
        pretrained=plan.pretrained,
        class_weights=config.train.class_weights is not None,
        sample=config.data.path is None,
        stopped_early=len(history) < len(job.results(Scheduled).epochs),
        qat_learning_rate=None if config.quantize.epochs == 0 else config.quantize.learning_rate,
        history=history,
        data=job.results(Stored),
        train=job.results(Trained),
        quantize=job.results(Quantized),
        export_c=job.results(ExportedC),
        firmware=job.results(Linked),
        emulate=job.results(Emulated) if "emulate" in job.up_to_date else None,
        evaluate=job.results(Evaluated),
    )
    scores = np.load(job.results(Evaluated).scores_file)[:, : len(plan.classes)]
    mistakes = worst_mistakes(job.results(Stored).split("test"), scores, plan.classes)
    (job.out / Reported.page_file).write_text(render(facts, mistakes), encoding="utf-8")
    return Reported()
