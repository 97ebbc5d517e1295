"""The Makefile's recipes. Each is a process of its own, and takes the run's lock.

TensorFlow takes seconds to load, so the first process that has loaded it goes on to make's goals. It then
leaves make's process id in the file `finished`, and that make skips the recipes that are left.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from pipeline.backend.cluster import is_chief, worker_count
from pipeline.commands import running
from pipeline.commands.exit_status import plain_endings
from pipeline.commands.summary import print_settings
from pipeline.runner import building
from pipeline.runs.graph import STAGES, steps_to
from pipeline.runs.record import RECORD
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options
from pipeline.runs.status import Status
from stm32_export.environment import environment_restored

HELP = """\
make [STAGE] [CONFIG=file] [DATA=path] [BOARD=name] [TASK=name] [RUN=dir] [SET="key=value ..."]

`make` alone does every stage but emulate. A stage first does whatever it needs that is stale.
RUN (runs/default) remembers the other options, and holds a folder for each stage.

{stages}

  test             Run the tests
  lint             Run ruff, mypy and import-linter
  bench-inference  Count the C's instructions, flash and RAM; MODELS=dir of int8 .tflite files
  bench-training   Time training beside plain Keras; DATA=path is optional
  help             Print this

.venv/bin/tinykiln has the stages too, and predict, record, compare, compile, download, init and boards."""


def write_fingerprints(status: Status) -> None:
    """Dates each stage's fingerprint file so that make agrees with `is_current`."""
    (folder := status.folder.hidden / "fingerprints").mkdir(exist_ok=True)
    for stage in STAGES:
        (folder / stage).touch()
        if status.is_current(stage):
            shutil.copystat(status.folder.path / stage / RECORD, folder / stage)


def link_to(folder: Path, link: Path) -> None:
    link.parent.mkdir(exist_ok=True)
    fresh = link.with_suffix(f".{os.getpid()}")
    fresh.symlink_to(folder)
    fresh.replace(link)


def prepare(folder: RunFolder, options: Options, goals: list[str], make: str) -> None:
    with building.opened(folder, options) as status:
        print_settings(status)
        if not is_chief():
            return
        write_fingerprints(status)
        (folder.hidden / "finished").unlink(missing_ok=True)
        # With nothing to do, finish here: make then starts no second process to list the photos again.
        current = all(status.is_current(stage) for goal in goals for stage in steps_to(goal))
        if goals and (current or _should_go_on()):
            _reach(status, goals, make)


def build(folder: RunFolder, stage: str, goals: list[str], make: str) -> None:
    """Dates can mislead make, so this too asks what is stale: a wrong date costs only a process."""
    with building.opened(folder, None) as status:
        building.build(status, stage)
        if is_chief():
            (folder.path / stage / RECORD).touch()
        if goals and _should_go_on():
            _reach(status, goals, make)


def finish(folder: RunFolder, goal: str) -> None:
    with building.opened(folder, None) as status:
        building.build(status, goal)
        running.finish(status, goal)


def _should_go_on() -> bool:
    """The makes of a TF_CONFIG job share the run folder, so there each runs all of its recipes."""
    return "pipeline.backend.frameworks" in sys.modules and worker_count() == 1


def _reach(status: Status, goals: list[str], make: str) -> None:
    for goal in goals:
        building.build(status, goal)
    running.finish(status, *goals)
    (status.folder.hidden / "finished").write_text(f"{make}\n")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("step", choices=["prepare", "stage", "finish", "help"])
    parser.add_argument("stages", nargs="*")
    for option in ("--run", "--make", "--link", "--config", "--data", "--board", "--task", "--set"):
        parser.add_argument(option)
    given = parser.parse_args()
    folder = RunFolder(given.run)

    if given.step == "help":
        print(HELP.format(stages="\n".join(f"  {name:17}{stage.summary}" for name, stage in STAGES.items())))
    elif given.step == "prepare":
        options = Options.parse(given.config, given.data, given.board, given.set, given.task)
        prepare(folder, options, given.stages, given.make)
        if given.link:
            link_to(folder.path, Path(given.link))
    elif given.step == "stage":
        build(folder, given.stages[0], given.stages[1:], given.make)
    else:
        finish(folder, given.stages[0])


if __name__ == "__main__":
    with plain_endings(), environment_restored():
        main()
