"""The README's commands work, and the manual's links lead somewhere."""

import re
import shlex
import shutil

import pytest

from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options
from tests.commands import ROOT, call, needs_make, write_photos

QUICK = "model.name=resnet8 model.width=0.25 input.size=[16,16] train.epochs=1 quantize.epochs=0"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@needs_make
def test_the_readmes_commands_run(tmp_path):
    """As written, but in another run folder, with less training and with no network."""
    write_photos(tmp_path / "photos", count=12)
    shutil.copy(tmp_path / "photos/cat/0.png", tmp_path / "new.png")
    write_photos(tmp_path / "unsorted", size=(14, 20))
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)
    commands = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("recipe", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda file: file.name)
def test_a_recipe_is_valid_and_takes_its_data_from_the_command(recipe, tmp_path):
    config = RunFolder(tmp_path).memory.settings().updated(Options.parse(recipe, None, None, None)).config()
    assert (config.data.path, config.model.file, config.input.resize) == (None, None, "crop")
