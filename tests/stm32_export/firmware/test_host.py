import shutil

import pytest

from stm32_export.firmware.host import run_on_host
from stm32_export.firmware.linking import Linker
from stm32_export.firmware.toolchain import ToolError
from tests.stm32_export.firmware.toy import WEIGHTS, noise, write_toy


def test_a_model_runs_from_a_folder_with_an_awkward_name(tmp_path):
    outputs = run_on_host(write_toy(tmp_path / "l'été \\#$HOME: \""), noise(3))
    assert outputs.tolist() == noise(3).max(axis=(1, 2)).tolist()


def test_the_users_files_beside_ours_are_not_compiled(tmp_path):
    for name in ("main.c", "model (copy).c", "stdio.h"):
        (tmp_path / name).write_text("#error")
    assert run_on_host(write_toy(tmp_path), noise()).tolist() == noise().max(axis=(1, 2)).tolist()


def test_zig_compiles_where_it_cannot_write_its_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", str(tmp_path / "file" / "zig"))
    linker = Linker(write_toy(tmp_path), "model", "m4", "zig", tmp_path)
    assert WEIGHTS in (tmp_path / linker.objects[0]).read_bytes()


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no system compiler")
def test_the_sanitizer_catches_a_read_one_byte_beyond_the_arena(tmp_path):
    write_toy(tmp_path, "void model_run(void *a) { *(char *)a = ((char *)a)[MODEL_ARENA_BYTES]; }")
    with pytest.raises(ToolError, match="AddressSanitizer"):
        run_on_host(tmp_path, noise(), sanitize=True)


def test_a_warning_is_an_error(tmp_path):
    with pytest.raises(ToolError, match="unused parameter"):
        run_on_host(write_toy(tmp_path, "void model_run(void *arena) {}"), noise())
