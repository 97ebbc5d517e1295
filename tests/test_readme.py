"""The README's commands and the recipes work."""

import re
import shlex
import shutil

import pytest

from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options
from tests.commands import ROOT, call, needs_make, write_photos

QUICK = "model.name=resnet8 model.width=0.25 input.size=[16,16] train.epochs=1 quantize.epochs=0"
README = ROOT / "README.md"


@needs_make
def test_the_readmes_commands_run(tmp_path):
    """As written, but in another run folder, with less training and with no network."""
    write_photos(tmp_path / "photos", count=12)
    shutil.copy(tmp_path / "photos/cat/0.png", tmp_path / "new.png")
    write_photos(tmp_path / "unsorted", size=(14, 20))
    blocks = re.findall(r"```sh\n(.*?)```", README.read_text(encoding="utf-8"), re.DOTALL)
    commands = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    assert commands.pop(0)[:2] == ["git", "clone"]
    commands.remove(["make", "test"])  # this is it
    if not shutil.which("qemu-system-arm"):
        commands.remove(["make", "emulate"])
    said = ""
    for command in commands:
        words = [
            re.sub(r"(photos|unsorted|new\.png)$", lambda match: str(tmp_path / match[0]), word)
            for word in command
        ]
        settings = " ".join([QUICK, *(word[4:] for word in words if word.startswith("SET="))])
        run = tmp_path / "run"
        said += call(
            *words, *([f"RUN={run}", f"SET={settings}"] if words[0] == "make" else [f"--run={run}"])
        ).stdout
    assert "Sneaker" in said and "fits the NUCLEO-F401RE" in said
    assert re.search(r"new\.png.*(cat|dog)", said)


@pytest.mark.parametrize("recipe", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda file: file.name)
def test_a_recipe_is_valid_and_takes_its_data_from_the_command(recipe, tmp_path):
    config = RunFolder(tmp_path).run_file.settings().updated(Options.parse(recipe, None, None, None)).config()
    assert (config.data.path, config.model.file) == (None, None)
