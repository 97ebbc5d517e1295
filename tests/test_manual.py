"""The manual's links lead somewhere, and what it names exists."""

import re

import pytest

from pipeline.config.schema import Config
from pipeline.config.validation import schema_keys
from pipeline.tasks.table import EXAMPLES
from tests.commands import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    """In a block of code, # starts a comment and not a heading."""
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [(page.parent / file if file else page, anchor) for file, anchor in found]


def resolves(file, anchor):
    if not (file.exists() and anchor):
        return file.exists()
    headings = re.findall(r"^#+ (.*)", prose(file), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not resolves(*link)] == []


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - {file for file, _ in links(PAGES[0])} == set()


def test_every_page_that_the_code_names_exists():
    folders = ("pipeline", "stm32_export", "benchmarks", "scripts", "configs")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.*") if file.suffix != ".pyc"]
    named = [
        (file.name, ROOT / page.decode(), anchor.decode())
        for file in (*files, ROOT / "Makefile", ROOT / "tinykiln.py")
        for page, anchor in re.findall(rb"(docs/[\w-]+\.md)#?([\w-]*)", file.read_bytes())
    ]
    assert named and [mention for mention in named if not resolves(*mention[1:])] == []


@each_page
def test_every_key_that_a_page_names_exists(page):
    named = re.findall(rf"`(?:SET=)?((?:{'|'.join(Config.model_fields)})\.[a-z_.]*[a-z])[`=:]", prose(page))
    keys = {name for name in named if not re.search(r"\.(c|h|csv|keras|onnx|save|tflite|yaml)$", name)}
    assert keys - dict(schema_keys()).keys() == set()


def test_getting_started_lists_every_example():
    text = prose(ROOT / "docs" / "getting-started.md")
    assert [name for name in EXAMPLES if f"`{name}`" not in text] == []
