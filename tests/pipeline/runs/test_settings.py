"""Reading a config and settings, and the words for each mistake."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.config.reading import parse_yaml
from pipeline.config.validation import schema_keys
from pipeline.runs.settings import Options, Settings
from stm32_export.errors import Error

CLEAN = "seed: 3\ndata:\n  path: été\nquantize:\n  learning_rate: 1e-3\ntrain:\n  # epochs: 3\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, *later):
    Path("mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    settings = Settings().updated(Options.parse("mine.yaml"))
    for keys in later:
        settings = settings.updated(Options.parse(settings=keys))
    return settings.config()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        f"---\n\n{CLEAN}",
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(saved):
    config = load(saved)
    assert (config.seed, config.data.path.name, config.quantize.learning_rate) == (3, "été", 0.001)


def test_zero_is_a_seed():
    assert load("seed: 3", "seed=0").seed == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("train: {average: {metod: ema}}", ["'train.average.metod'", "Did you mean 'method'?"]),
        ("Train: {epochs: 1}", ["Did you mean 'train'?"]),
        ("batch_size: 8", ["Did you mean 'train.batch_size'?"]),
        ("seed: 1\ntrain:\n  epochs: 1\n  epochs: 2", ["line 4", "'epochs' is given twice"]),
        ("train:\n\tepochs: 1", ["line 2", "Indent with spaces"]),
        ('data: {path: "C:\\Users\\me"}', ["line 1", "single quotes"]),
        ("train: {epochs: true}", ["train.epochs", "takes a number"]),
        ("train: {epochs: -1}", ["train.epochs", "greater than or equal to 0", "-1"]),
        ("train: 5", ["train should be a section"]),
        ("quantize: {learning_rate: .nan}", ["quantize.learning_rate", "finite"]),
        ("input: {size: [32, 32, 3]}", ["input.size", "[height, width]"]),
        ("input: {size: 96x96}", ["input.size", "[height, width]"]),
        ("input: {color: grey}", ["input.color", "'gray'"]),
        ("model: {name: resnet-8}", ["model.name", "Did you mean 'resnet8'?"]),
        ("model: {name: mine.h5}", ["model.file"]),
        ("model: {name: resnet8, file: mine.yaml}", ["model.name is only for a built-in model"]),
        ("model: {freeze: 3}", ["model.freeze is only for"]),
        ("model: {file: .}", ["model.file", "is a folder", "model.save"]),
        ("model: {file: gone.h5}", ["model.file", "there is no file", "gone.h5"]),
        ("data: {val_fraction: 0.5, test_fraction: 0.5}", ["nothing to train on"]),
        ("target: {board: NUCLEO-F411}", ["target.board", "Did you mean 'NUCLEO-F411RE'?"]),
        ("target: {board: {core: m4, mhz: 1, flash_kib: 1}}", ["target.board.ram_kib lacks a value"]),
        ("augment: {transforms: [gone.py:f]}", ["augment.transforms", "there is no file"]),
        ("- seed: 1", ["keys and values"]),
        ("seed: !!python/name:os.getpid", ["line 1"]),
        ("data: {path: été}".encode("cp1252"), ["UTF-8"]),
        pytest.param("#" * 300_000, ["over 256 KiB"], id="large"),
        pytest.param("seed: " + "[" * 400 + "]" * 400, [], id="deep"),
        ("a: &a [*a]", ["plain YAML"]),
        pytest.param(
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            ["more than 100,000 values"],
            id="aliases",
        ),
    ],
)
def test_a_mistake_is_one_line_with_the_file_the_key_and_the_fix(text, words):
    with pytest.raises(Error) as refusal:
        load(text)
    message = str(refusal.value)
    assert "\n" not in message
    assert all(word in message for word in ["mine.yaml", *words]), message


def test_every_mistake_is_told_at_once_each_with_its_source():
    with pytest.raises(Error) as refusal:
        load("sed: 1", "train.epocs=2")
    first, second = sorted(str(refusal.value).splitlines())
    assert "mine.yaml: there is no key 'sed'" in first
    assert second.startswith("The setting train.epocs=2: ")


def test_a_path_starts_where_it_was_written(tmp_path):
    Path("sub").mkdir()
    for file in ("sub/flip.py", "my #1: model.h5"):
        Path(file).touch()
    Path("sub/c.yaml").write_text("data: {path: 2025-06-01}\naugment: {transforms: ['flip.py:flip': {p: 1}]}")
    config = Settings().updated(Options.parse("sub/c.yaml", settings=["model.file=my #1: model.h5"])).config()
    assert config.data.path == tmp_path / "sub" / "2025-06-01"
    assert config.augment.transforms[0].code.file == tmp_path / "sub" / "flip.py"
    assert config.model.file == tmp_path / "my #1: model.h5"


@pytest.mark.parametrize("name", ["2024", "null", "[a]", '12" pizza', "a: b", "'x'", "🍕"])
def test_the_data_option_is_never_read_as_yaml(name):
    assert Settings().updated(Options.parse(data=name)).config().data.path.name == name


def test_a_value_in_makes_set_may_hold_spaces():
    keys = Options.parse(settings=" a=[1, 2]  b.c={p: 0.5}\nd=my model.h5 e='x y=z' f=l'été g= ").keys
    texts = {key: setting.text for key, setting in keys.items()}
    assert texts == {
        "a": "[1, 2]",
        "b.c": "{p: 0.5}",
        "d": "my model.h5",
        "e": "'x y=z'",
        "f": "l'été",
        "g": "",
    }


def test_python_values_can_be_set():
    config = load(
        "", {"input.size": (np.int64(24), 40), "data.path": Path("x"), "quantize.learning_rate": 1e-5}
    )
    assert (config.input.size, config.data.path.name, config.quantize.learning_rate) == ((24, 40), "x", 1e-5)


def test_the_later_choice_of_model_wins():
    config = load("model: {name: resnet8, width: 2}", "model.file=mine.yaml model.head=new")
    assert (config.model.name, config.model.file.name) == ("auto", "mine.yaml")
    assert load("", "model.file=mine.yaml model.head=new", "model.name=resnet8").model.file is None
    with pytest.raises(Error, match="model"):
        load("", "model.file=mine.yaml model.name=resnet8")


def test_setting_a_top_section_leaves_its_other_keys_alone():
    train = load("train: {epochs: 2}", "train.batch_size=4", "train={display: silent}").train
    assert (train.epochs, train.batch_size, train.display) == (2, 4, "silent")


def test_a_later_setting_of_an_inner_section_replaces_its_keys():
    average = load("", "train.average.decay=0.9", "train.average={method: swa}").train.average
    assert (average.method, average.decay) == ("swa", None)


def test_an_own_board_has_one_block_of_ram_unless_it_says_otherwise():
    config = load(
        "target: {board: {core: m7, mhz: 400, flash_kib: 64, ram_kib: 32, ram_address: 0x24000000}}"
    )
    board = config.target.named_board()
    assert (board.block_kib, board.ram_address) == (32, 0x2400_0000)


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
texts = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=8)
values = st.recursive(
    scalars | texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=5
)


@given(values)
def test_yaml_reads_json_as_json_does(value):
    assert parse_yaml(json.dumps(value, ensure_ascii=False), Path(), "x") == value


@given(st.sampled_from([key for key, _ in schema_keys()]), values.map(json.dumps) | st.text(max_size=12))
def test_any_setting_is_taken_or_refused_by_name(key, text):
    try:
        Settings().updated(Options.parse(settings=[f"{key}={text}"])).config()
    except Error as error:
        assert key in str(error)
