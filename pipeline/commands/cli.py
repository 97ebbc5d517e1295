"""The `tinykiln` command."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from pipeline.commands import api
from pipeline.commands.exit_status import plain_endings
from pipeline.commands.init import write_project
from pipeline.models.weights.fetching import download_all
from pipeline.results.table import print_table
from pipeline.runs.graph import LAST, STAGES
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.table import EXAMPLES
from stm32_export.boards import BOARDS
from stm32_export.cores import CORES
from stm32_export.errors import Error
from stm32_export.firmware.ports import BAUD

app = typer.Typer(
    help="From photos or recordings to an int8 model that fits and runs on an STM32.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

Run = Annotated[str | None, typer.Option("--run", metavar="DIR", help="The run folder: runs/default.")]
Board = Annotated[str | None, typer.Option(metavar="NAME", help="One of `tinykiln boards`.")]
Port = Annotated[
    str | None, typer.Option(metavar="NAME", help="A serial port, such as /dev/ttyACM0 or COM3.")
]
Baud = Annotated[int, typer.Option(metavar="N", min=1, help="The port's speed.")]
Seconds = Annotated[float | None, typer.Option(metavar="N", min=0.5, help="How long. Unset: until Ctrl-C.")]
Names = Annotated[
    str | None, typer.Option(metavar="X,Y,Z", help="The values of a line, as in ax[mg],ay[mg].")
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tinykiln {version('tinykiln')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the release.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Options that come before a command."""


def _command_for(stage: str) -> Callable[..., None]:
    @plain_endings()
    def command(
        config: Annotated[str | None, typer.Option(metavar="FILE", help="A YAML config.")] = None,
        data: Annotated[str | None, typer.Option(metavar="PATH", help="The labelled data.")] = None,
        board: Board = None,
        task: Annotated[str | None, typer.Option(metavar="NAME", help="What the model is to do.")] = None,
        run: Run = None,
        settings: Annotated[
            list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A config key. Repeatable.")
        ] = None,
    ) -> None:
        api.run(stage, config=config, data=data, board=board, task=task, run=run, set=settings)

    return command


app.command("run", help="Do every stage but emulate")(_command_for(LAST))
for _name, _stage in STAGES.items():
    app.command(_name, help=_stage.summary)(_command_for(_name))


@app.command()
@plain_endings()
def predict(
    files: Annotated[list[str] | None, typer.Argument(metavar="[PATH...]")] = None,
    run: Run = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print all of each answer, as JSON.")] = False,
    draw: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Save each photo there, with what was found drawn on it."),
    ] = None,
    port: Port = None,
    baud: Baud = BAUD,
    seconds: Seconds = None,
    names: Names = None,
) -> None:
    """Run a run's int8 model on files, on all in a folder, or on a board's stream"""
    from pipeline.commands.predict import predict  # LiteRT is slow to import
    from pipeline.commands.watch import watch

    if bool(files) == bool(port):
        raise Error("Give either files to answer for, or a board's --port.")
    if port and draw:
        raise Error("--draw is for photos, and not for --port. Remove it.")
    if port:
        watch(RunFolder(run), port, baud, seconds, as_json, names)
        return
    if seconds or names or baud != BAUD:
        raise Error("--baud, --seconds and --names are for --port. Remove them.")
    with redirect_stdout(sys.stderr):
        predictions = predict(files or [], RunFolder(run), Path(draw) if draw else None)
    if as_json:
        print(json.dumps([one.row for one in predictions], indent=2))
    else:
        print_table([line for one in predictions for line in one.lines])


@app.command()
@plain_endings()
def record(
    label: Annotated[str, typer.Option(metavar="NAME", help="The class of what is recorded.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The data, which has a folder for each class.")],
    port: Port = None,
    baud: Baud = BAUD,
    seconds: Seconds = None,
    names: Names = None,
) -> None:
    """Record a board's samples from its serial port, as one more log"""
    from pipeline.commands.record import record  # NumPy is slow to import

    record(port, label, seconds, out.expanduser(), baud, names)


@app.command()
@plain_endings()
def compare(runs: Annotated[list[str], typer.Argument(metavar="RUN...")]) -> None:
    """Set runs side by side, each tested against the first"""
    from pipeline.commands.compare import compare  # NumPy is slow to import

    compare(runs)


@app.command("compile")
@plain_endings()
def compile_tflite(
    tflite: Annotated[str, typer.Argument(metavar="MODEL.tflite")],
    out: Annotated[str, typer.Option(metavar="DIR", help="Where to write the C.")],
    name: Annotated[str, typer.Option(help="The prefix of the C's files and names.")] = "model",
    board: Board = None,
) -> None:
    """Compile any int8 .tflite, or a C array of one, to standalone C"""
    api.compile(tflite, out, name=name, board=board)


@app.command()
@plain_endings()
def download(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Also copy them here.")] = None,
) -> None:
    """Fetch every weights file, for a machine that will be offline"""
    download_all(folder)


@app.command()
@plain_endings()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of: {', '.join(EXAMPLES)}.")
    ] = None,
) -> None:
    """Write a short, commented config, or an example with its data"""
    write_project(folder, example)


@app.command()
def boards() -> None:
    """List the boards"""
    rows: list[tuple[str, ...]] = [
        ("Board", "Part", "Core", "MHz", "Flash KiB", "RAM KiB", "Largest block KiB")
    ]
    for board in BOARDS.values():
        figures = (board.mhz, board.flash_kib, board.ram_kib, board.block_kib)
        rows.append((board.name, board.part, CORES[board.core].title, *map(str, figures)))
    print_table(rows)


def main() -> None:
    app(prog_name="tinykiln")
