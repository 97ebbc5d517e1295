from pathlib import Path

import pytest

from stm32_export import compile as compiling
from stm32_export.compile import compile_file
from stm32_export.errors import Error
from tests.stm32_export.codegen.builder import VALID, Builder
from tests.stm32_export.codegen.random_streams import StreamBuilder


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two models whose inputs take 48 and 30,000 bytes."""
    folder = tmp_path_factory.mktemp("models")
    for name, shape in {"small": (4, 4, 3), "large": (100, 100, 3)}.items():
        b = Builder((1, *shape))
        (folder / f"{name}.tflite").write_bytes(b.finish(b.dense(b.mean(b.input, [1, 2]), 2)))
    return folder / "small.tflite", folder / "large.tflite"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_compiling_again_replaces_our_files_and_no_others(files, tmp_path):
    (tmp_path / "main.c").write_text("mine")
    compile_file(files[0], tmp_path, "other")
    others = contents(tmp_path)
    compile_file(files[0], tmp_path)
    assert compile_file(files[1], tmp_path) == tmp_path
    assert "30000" in (tmp_path / "model.h").read_text()
    assert others.items() <= contents(tmp_path).items()


@pytest.mark.parametrize("once_ours", [False, True])
def test_a_users_file_in_the_way_stops_everything(files, tmp_path, once_ours):
    if once_ours:
        compile_file(files[0], tmp_path)
    with (tmp_path / "model.h").open("a") as header:
        header.write("/* mine */")
    before = contents(tmp_path)
    with pytest.raises(Error, match=r"already has model\.h,"):
        compile_file(files[1], tmp_path)
    assert contents(tmp_path) == before


def test_a_checkout_with_windows_line_ends_is_still_ours(files, tmp_path):
    compile_file(files[0], tmp_path)
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    compile_file(files[1], tmp_path)
    assert "30000" in (tmp_path / "model.h").read_text()


def test_a_file_that_we_no_longer_write_goes_unless_it_was_edited(files, tmp_path, monkeypatch):
    real = compiling.compile_model

    def with_two_more(tflite, out, name):
        out.mkdir()
        for extra in ("stale.c", "edited.c"):
            (out / extra).write_text("ours")
        return real(tflite, out, name)

    with monkeypatch.context() as patch:
        patch.setattr(compiling, "compile_model", with_two_more)
        compile_file(files[0], tmp_path)
    (tmp_path / "edited.c").write_text("mine")
    compile_file(files[0], tmp_path)
    assert not (tmp_path / "stale.c").exists()
    assert (tmp_path / "edited.c").read_text() == "mine"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("last", ["model.c", "model_weights.h", ".model.tinykiln.pending"])
def test_a_full_disk_leaves_the_old_files_and_a_retry_works(files, tmp_path, last):
    compile_file(files[0], tmp_path)
    before = contents(tmp_path)
    (tmp_path / f".{last}.partial").symlink_to("/dev/full")
    with pytest.raises(Error, match="No space left"):
        compile_file(files[1], tmp_path)
    assert contents(tmp_path) == before
    compile_file(files[1], tmp_path)
    assert "30000" in (tmp_path / "model.h").read_text()


def test_after_a_stop_between_two_files_any_model_can_be_compiled(files, tmp_path, monkeypatch):
    compile_file(files[0], tmp_path)
    before, rename = contents(tmp_path), Path.replace

    def stopping(source, target):
        if target.name == "model.c":
            raise KeyboardInterrupt
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        compile_file(files[1], tmp_path)
    assert "30000" in (tmp_path / "model.h").read_text()
    compile_file(files[0], tmp_path)
    assert contents(tmp_path) == before


def test_a_board_takes_a_float_model_with_two_outputs(tmp_path, capsys):
    b = Builder((1, 12), dtype="float32")
    x = b.dense(b.convert(b.input, "int8"), 4)
    (tmp_path / "float.tflite").write_bytes(b.finish(b.convert(x, "float32"), b.convert(x, "uint8")))
    compile_file(tmp_path / "float.tflite", tmp_path, board="NUCLEO-G071RB")
    assert "The model fits" in capsys.readouterr().out


def test_a_board_gives_a_verdict_or_a_refusal(files, tmp_path, capsys):
    compile_file(files[0], tmp_path / "new" / "small", "kws", "NUCLEO-G071RB")
    assert "The model fits the NUCLEO-G071RB" in capsys.readouterr().out
    with pytest.raises(Error, match=r"(?s)RAM is over.*NUCLEO-U083RC") as refusal:
        compile_file(files[1], tmp_path / "large", board="NUCLEO-G071RB")
    assert "input.size" not in str(refusal.value)
    assert not (tmp_path / "large").exists()


def test_a_bad_path_or_file_is_named(files, tmp_path):
    text = tmp_path / "notes.tflite"
    text.write_text("not a model")
    for tflite, out, named in [
        (tmp_path / "gone.tflite", tmp_path / "c", "gone.tflite"),
        (text, tmp_path / "c", "notes.tflite"),
        (files[0], text, "Cannot write in"),
    ]:
        with pytest.raises(Error, match=named):
            compile_file(tflite, out)
    assert contents(tmp_path) == {"notes.tflite": b"not a model"}


def as_array(name, content, form="0x{:02x}"):
    rows = (", ".join(map(form.format, content[start : start + 12])) for start in range(0, len(content), 12))
    return (
        f"alignas(8) const unsigned char {name}[] = {{\n  " + ",  // 0x99, {more}\n  ".join(rows) + "\n};\n"
    )


@pytest.mark.parametrize(
    ("name", "form", "encoding"),
    [
        ("model.h", "0x{:02x}", "utf-8"),
        ("model.cpp", "{:d}", "utf-8-sig"),
        ("saved.txt", "0X{:02X}u", "utf-16"),
    ],
)
def test_a_c_array_compiles_as_the_file_that_it_holds(files, tmp_path, name, form, encoding):
    small, large = (file.read_bytes() for file in files)
    source = (
        f'#include "model.h"\n/* Modèle {as_array("old", large)} */\nint shape[] = {{96, 300, 0xFFF}};\n'
        'const char *header = "Accept: */*";\n'
        f"{as_array('g_model', small, form)}const int g_model_len = {len(small)}; /* bytes */\n"
    )
    (tmp_path / name).write_text(source, encoding, newline="\r\n")
    from_array = compile_file(tmp_path / name, tmp_path / "from array")
    assert contents(from_array) == contents(compile_file(files[0], tmp_path / "from file"))


def test_a_file_that_is_not_one_tflite_model_gets_advice_for_its_kind(files, tmp_path):
    small, large = (file.read_bytes() for file in files)
    (tmp_path / "export").mkdir()
    for name, content, advice in [
        ("two.h", as_array("a", small) + as_array("b", large), "holds 2 models"),
        ("model.h", "extern const unsigned char g_model[];", "give the file that defines it"),
        ("cut.h", as_array("a", small)[:-200], "no whole array"),
        ("short.h", as_array("a", small[:-200]), "truncated"),
        ("net.keras", "PK", "a Keras model.*model.file=.*TFLiteConverter"),
        ("net.H5", "HDF", "a Keras model"),
        ("net.onnx", "pytorch", "an ONNX model.*onnx2tf"),
        ("export/saved_model.pb", "", "SavedModel.*TFLiteConverter"),
    ]:
        (tmp_path / name).write_text(content)
        with pytest.raises(Error, match=advice):
            compile_file(tmp_path / Path(name).parts[0], tmp_path / "c")


def test_the_state_counts_as_ram_and_the_summary_says_how_to_run_it(tmp_path, capsys):
    for rows in (100, 500):
        b = StreamBuilder((1, 1, 1, 64))
        window = b.index(
            b.delayed(b.input, rows), slice(None), slice(None, None, rows), slice(None), slice(None)
        )
        (tmp_path / f"{rows}.tflite").write_bytes(b.finish(b.depthwise(window, size=(2, 1), padding=VALID)))
    compile_file(tmp_path / "100.tflite", tmp_path / "c", "kws", "NUCLEO-G071RB")
    assert "It keeps 6.3 KiB of state: call kws_reset once" in capsys.readouterr().out
    with pytest.raises(Error, match="RAM is over"):
        compile_file(tmp_path / "500.tflite", tmp_path / "c", "kws", "NUCLEO-G071RB")
