"""How a command that runs stages goes, from its first line to its last."""

from collections.abc import Sequence
from typing import Any

from pipeline.commands.summary import print_results, print_settings
from pipeline.results.evaluate import Evaluated
from pipeline.runner import building
from pipeline.runs.graph import steps_to
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options
from pipeline.runs.status import Status
from stm32_export.errors import Error


def run(goal: str, folder: RunFolder, options: Options, callbacks: Sequence[Any] = ()) -> None:
    steps_to(goal)  # refuses an unknown stage before anything is remembered
    with building.opened(folder, options) as status:
        print_settings(status)
        if callbacks and status.is_current("train"):
            print("`train` is up to date, so it calls no callback. Delete its folder to train again.")
        building.build(status, goal, callbacks)
        finish(status, goal)


def finish(status: Status, *goals: str) -> None:
    building.confirm(status)
    print_results(status, goals[-1])
    least = status.config.answers.min_accuracy
    scored = any(Evaluated.stage in steps_to(goal) for goal in goals)
    evaluated = status.folder.results(Evaluated) if scored else None
    if least and evaluated and (found := evaluated.shipped_score.accuracy) < least:
        raise Error(
            f"The int8 model's test {evaluated.measure} is {found:.2%}, below answers.min_accuracy={least:g}."
        )
