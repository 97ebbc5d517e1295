"""The manual's pages on the config, held to the schema."""

import re
from inspect import signature

import pytest

from pipeline.config.reading import parse_yaml
from pipeline.config.schema import Config
from pipeline.config.validation import schema_keys, section_of
from pipeline.inputs.image.transforms import TRANSFORMS, check_transforms
from scripts.config_reference import PAGE, page

ZOO = PAGE.with_name("st-model-zoo.md")


def test_the_reference_lists_every_key_with_its_default_and_meaning():
    text = PAGE.read_text(encoding="utf-8")
    assert text == page(), "run: python scripts/config_reference.py"
    assert [key for key, field in schema_keys() if not section_of(field) and f"| `{key}` |" not in text] == []


@pytest.mark.parametrize("file", [PAGE, PAGE.with_name("models.md")], ids=lambda file: file.name)
def test_the_examples_are_valid(file):
    examples = re.findall(r"```yaml\n(.*?)```", file.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        check_transforms(Config(**parse_yaml(example, file.parent, file.name)).augment.transforms)


def test_the_page_on_the_zoo_names_only_keys_and_transforms_that_exist():
    rows = [line.split("|") for line in ZOO.read_text(encoding="utf-8").splitlines() if line.startswith("| ")]
    ours = " ".join(cell for row in rows for cell in row[2:])
    keys = set(re.findall(rf"\b(?:{'|'.join(Config.model_fields)})\.[a-z_.]+", ours))
    assert len(keys) > 20 and keys <= dict(schema_keys()).keys()

    calls = re.findall(r"`([A-Z][a-z]\w+)(: \{.*?\})?`", ours)
    assert len(calls) > 15
    for name, arguments in calls:
        assert (
            set(re.findall(r"(\w\w+):", arguments)) <= signature(TRANSFORMS[name].__init__).parameters.keys()
        )
