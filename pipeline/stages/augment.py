"""Fixes each epoch's resolution and strength, and tries every transform once."""

from dataclasses import asdict
from typing import Any

from pipeline.data.store import load_split
from pipeline.inputs.image.preview import write_preview
from pipeline.inputs.image.transforms import try_transforms
from pipeline.runs.job import Job
from pipeline.training.defaults import default_batch_size, default_epochs
from pipeline.training.resolution import plan_epochs
from pipeline.training.samples import plain_images, training_batches

_SAMPLES = 10


def run(job: Job) -> dict[str, Any]:
    train, augment, size = job.config.train, job.config.augment, job.plan.size
    images = len(load_split(job.run / "data", "train").labels)
    count = default_epochs(images, job.plan.pretrained) if train.epochs is None else train.epochs
    resolution = augment.resolution
    if job.plan.fixed_size:
        print(f"augment: this model needs one size, so every epoch trains at {size[0]}x{size[1]}")
        resolution = resolution.model_copy(update={"sizes": [size]})
    epochs = plan_epochs(count, size, resolution, augment.start_strength)
    batches = training_batches(job, epochs, train.batch_size or default_batch_size(images))
    for each in sorted({size, *(epoch.size for epoch in epochs)}):
        try_transforms(batches.transforms, batches.images[:_SAMPLES].copy(), each)
    write_preview(batches, plain_images(job, _SAMPLES), job.out / "preview.png")
    return {"epochs": list(map(asdict, epochs)), "batch_size": batches.batch_size}
