"""One self-contained page on the run."""

from datetime import date

from pipeline.config.validation import dotted_values, named_files, shown
from pipeline.inputs.kinds import KINDS
from pipeline.report.facts import About, Facts, read_history
from pipeline.report.page import render
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.emulate import Emulated
from pipeline.results.export_c import ExportedC
from pipeline.results.firmware import Linked
from pipeline.results.quantize import Quantized
from pipeline.results.report import Reported
from pipeline.results.teach import Taught
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of


def run(job: Job) -> Reported:
    config, plan, task = job.config, job.plan, task_of(job.plan)
    trained = job.results(Trained)
    history = [] if job.run.spoilt_files(trained.stage) else read_history(trained.history_file)
    nouns = KINDS[plan.kind]
    facts = Facts(
        about=_about(job),
        files=f"{nouns.file}s",
        samples=f"{nouns.sample}s",
        camera=config.target.camera is not None,
        model=config.model.file.name if config.model.file else plan.title,
        shape=plan.shape,
        input=plan.input_title,
        preparation=task.kind.preparation(job),
        sensor_note=task.front_end(job).note,
        weight_bits=plan.weight_bits,
        lacks=plan.lacks,
        from_file=config.model.file is not None,
        pretrained=plan.pretrained,
        class_weights=config.train.class_weights is not None,
        sample=config.data.path is None,
        stopped_early=trained.epochs < len(job.results(Scheduled).epochs),
        qat_learning_rate=None if config.quantize.epochs == 0 else config.quantize.learning_rate,
        history=history,
        data=job.results(Stored),
        taught=job.results(Taught),
        train=trained,
        quantize=job.results(Quantized),
        exported=job.results(task.exported),
        export_c=job.results(ExportedC),
        firmware=job.results(Linked),
        emulate=job.results(Emulated) if "emulate" in job.up_to_date else None,
        evaluate=job.results(task.scored),
    )
    page = render(facts, task.report(job, facts))
    (job.out / Reported.page_file).write_text(page, encoding="utf-8")
    return Reported()


def _about(job: Job) -> About:
    trained = job.run.record(Trained.stage)
    assert trained
    config = job.config
    settings = dotted_values(config.model_dump(mode="json", exclude_defaults=True))
    places = {job.run.path, *(path for _, path in named_files(config.model_dump()))}
    return About(
        trained.date,
        date.today().isoformat(),
        config.seed,
        {key: shown(value) for key, value in settings.items()},
        trained.versions,
        has_data=job.has_data,
        shows_samples=config.report.samples,
        folders=sorted((path.parent for path in places if len(path.parts) > 2), reverse=True),
    )
