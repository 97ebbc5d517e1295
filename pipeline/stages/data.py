"""Find the images, check them, decode each once, and split them."""

from typing import Any

from pipeline.data.checks import count_table
from pipeline.data.listing import native_format, scan
from pipeline.inputs.image.decoding import Framing, training_size
from pipeline.inputs.image.storing import prepare
from pipeline.runs.job import Job


def run(job: Job) -> dict[str, Any]:
    data, size, mode = job.config.data, job.plan.size, job.config.input.resize
    listing = scan(data.path, job.cache, job.run)
    native_size, _ = native_format(listing)
    framing = Framing(size, training_size(size, native_size, mode), job.plan.color, mode)
    results = prepare(
        listing,
        framing,
        job.out,
        seed=job.config.seed,
        val_fraction=data.val_fraction,
        test_fraction=data.test_fraction,
        skip_unreadable=data.skip_unreadable,
    )
    print(count_table(results["counts"]))
    for warning in results["warnings"]:
        print(f"Warning: {warning}")
    if any(results["findings"].values()):
        print(f"Every such file is listed in {job.run / 'data' / 'findings.json'}")
    return results | {"native_size": native_size, "train_size": framing.train_size}
