"""Kills a rerun just before each change that it makes to the disk, and checks what is left each time.

Run in a folder with config.yaml, with the light stages. Prints the number of kills.
"""

import io
import itertools
import json
import os
import shutil
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path

import tinykiln

RUN = Path("run").resolve()
STAGES = ("data", "augment", "train")


def rerun_killed_at(change):
    changes = itertools.count()

    def count(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")) and next(
            changes
        ) == change:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    tinykiln.run("train", run=RUN, set=["seed=1"])
    os._exit(0)


def seed_of(stage):
    record = json.loads((RUN / stage / "stage.json").read_text())
    assert sorted(record["files"]) == ["output", "part/output"]
    (line,) = {(RUN / stage / name).read_text() for name in record["files"]}
    return int(line.removeprefix(stage))


with redirect_stdout(io.StringIO()):
    tinykiln.run("train", run=RUN, config="config.yaml")
    (RUN / "train" / "part" / "notes.txt").write_text("mine")
    shutil.copytree(RUN, "first")
    for change in itertools.count():
        shutil.rmtree(RUN)
        shutil.copytree("first", RUN)
        if not (child := os.fork()):
            rerun_killed_at(change)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == 0:
            break
        assert status == -signal.SIGKILL
        assert all(seed_of(stage) in (0, 1) for stage in STAGES if (RUN / stage).exists())

        tinykiln.run("train", run=RUN, set=["seed=1"])
        assert [seed_of(stage) for stage in STAGES] == [1, 1, 1]
        assert sorted(file.name for file in RUN.glob("train/part/*")) == ["notes.txt", "output"]
print(change)
