"""Parts of a classifier's run, made without the run."""

from pipeline.planning import planner
from pipeline.tasks.classify.photo_batches import ClassBatches
from pipeline.tasks.table import task_named
from pipeline.training.batches import OneHot


def make_plan(config, dataset, cache=None):
    return planner.make_plan(task_named(dataset.task, dataset.labelled.kind), config, dataset, cache)


def labelled_batches(images, labels, classes, *recipe, **more):
    return ClassBatches(OneHot(labels, classes), *recipe, images=images, **more)
