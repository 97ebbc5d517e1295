"""What a finished run that finds objects owes, beyond what every task does."""

import csv

import numpy as np
from PIL import Image

import tinykiln
from benchmarks.find import as_in_c, found_in_c
from pipeline.results.export_c import ExportedC
from pipeline.tasks.find.results import Found

RIGHT = (25, 210, 100)  # the colour of a point that lies on its object


def check_objects(job, file, row, scratch):
    """`row` is what `predict` says of `file`, a test photo."""
    (in_c,) = found_in_c(job.results(ExportedC).folder, [file])
    assert len(in_c) == sum(row["counts"].values()) > 0
    assert in_c.tolist() == as_in_c(row, job.plan.classes)

    with job.results(Found).answers_file.open() as answers:
        scored = [one for one in csv.DictReader(answers) if file.as_posix().endswith(one["file"])]
    points = [[int(one["x"]), int(one["y"])] for one in scored if one["outcome"] != "missed"]
    assert points == in_c[:, 1:3].tolist()

    # A photo of the same name that is not of the run's data has no truth to be judged by.
    other = scratch / file.name
    other.write_bytes(file.read_bytes() + b"\0")
    tinykiln.predict([file, other], run=job.run.path, draw=scratch)
    drawn = [Image.open(scratch / f"{file.stem}{number}.drawn.png") for number in ("", "-2")]
    assert [bool((np.asarray(one) == RIGHT).all(axis=-1).any()) for one in drawn] == [True, False]
