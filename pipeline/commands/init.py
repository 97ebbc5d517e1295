"""A new project's folder: a config to fill in, or a whole example."""

import shlex
import sys
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from pipeline.tasks.table import EXAMPLES
from stm32_export.boards import DEFAULT_BOARD
from stm32_export.errors import Error, did_you_mean

_EXAMPLE_CONFIG = """\
# {purpose}. docs/config.md lists every key.
task: {task}
target:
  board: {board}
data:
  path: data
{settings}"""


def write_project(folder: Path, example: str | None) -> None:
    config = folder / "config.yaml"
    if config.exists():
        raise Error(f"{config} exists already. Edit it, or name another folder.")
    if example is None:
        (folder / "photos").mkdir(parents=True, exist_ok=True)
        config.write_bytes(files("pipeline.config").joinpath("starter.yaml").read_bytes())
        print(f"Wrote {config}. Put a folder of photos for each class in {folder / 'photos'}, then:")
    else:
        write_example(folder, example)
        print(f"Wrote {config}, and its data in {folder / 'data'}. To train on it:")
    run = ["--run", str(folder / "run")] if example else []
    # The command may not be on the PATH.
    print(f"  {shlex.join([sys.argv[0], 'run', '--config', str(config), *run])}")


def write_example(folder: Path, name: str) -> None:
    if name not in EXAMPLES:
        raise Error(f"There is no example '{name}'. {did_you_mean(name, EXAMPLES)}")
    if folder.exists() and any(folder.iterdir()):
        raise Error(f"{folder} is not empty, and an example must not mix with your files. Name a new folder.")
    example = EXAMPLES[name]
    getattr(import_module(f"pipeline.tasks.{example.task}.example"), example.kind)(folder / "data")
    config = _EXAMPLE_CONFIG.format(board=DEFAULT_BOARD.name, **example._asdict())
    (folder / "config.yaml").write_text(config, "utf-8")
