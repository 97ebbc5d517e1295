"""Running one stage by itself, on a run folder that is made by hand."""

from pipeline.config.schema import Config
from pipeline.data.listing import Dataset, Listing
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.runs.record import FORMAT, RECORD, Record
from pipeline.runs.run_folder import RunFolder


def record(run, plan, results):
    made = {"fingerprint": "", "inputs": "", "versions": {}, "seconds": 0, "files": {}}
    saved = Record(format=FORMAT, plan=plan, results=results.model_dump(mode="json"), **made)
    saved.write(run / results.stage / RECORD)
    return results


def record_data(run, plan, **keys):
    sizes = {"native_size": plan.size, "train_size": plan.size}
    return record(run, plan, Stored(counts={}, findings={}, warnings=[], **sizes, **keys))


def run_stage(run, plan, module, **keys):
    out = run / module.__name__.rpartition(".")[2].replace("_", "-")
    out.mkdir(exist_ok=True)
    job = Job(
        Config.model_validate(keys),
        plan,
        Dataset(Listing(run, [], plan.classes, [])),
        RunFolder(run),
        out,
        run / "checkpoints",
    )
    return record(run, plan, module.run(job))
