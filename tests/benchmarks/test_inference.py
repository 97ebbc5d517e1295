import hashlib

import pytest

from benchmarks import inference
from tests.stm32_export.codegen.builder import Builder
from tests.stm32_export.codegen.oracle import needs_emulator


@pytest.fixture
def models(tmp_path):
    pytest.importorskip("tflite_micro")
    b = Builder((1, 8, 8, 4))
    (tmp_path / "tiny.tflite").write_bytes(b.finish(b.conv(b.input, 4)))
    return tmp_path


@needs_emulator
def test_the_table_gives_each_figure_as_a_share_of_its_baseline(models, monkeypatch, capsys):
    digest = hashlib.sha256((models / "tiny.tflite").read_bytes()).hexdigest()[:12]
    monkeypatch.setitem(inference.BASELINES, ("m4", digest), inference.Figures(100_000, 10_000, 1_000))
    assert inference.main([str(models), "--layers", "--core", "m4"]) == 0
    lines = capsys.readouterr().out.splitlines()
    _, verdict, _, cycles, *cells = (
        next(line for line in lines if line.startswith("| tiny |")).strip("| ").split(" | ")
    )
    assert verdict == "equal"
    assert 1.2 < int(cycles.replace(",", "")) / int(cells[0].split()[0].replace(",", "")) < 1.7
    for cell, baseline in zip(cells, (100_000, 10_000, 1_000), strict=True):
        figure, share = cell.split()
        assert share == f"({int(figure.replace(',', '')) / baseline:.2f})"
    assert lines[-1].startswith("| CONV_2D | 1x8x8x4 | 9,216 |")


@needs_emulator
def test_one_wrong_bit_fails_the_benchmark(models, monkeypatch, capsys):
    def one_bit_off(tflite, inputs, right=inference.tflite_micro_outputs):
        outputs = right(tflite, inputs)
        outputs[-1, -1] ^= 1
        return outputs

    monkeypatch.setattr(inference, "tflite_micro_outputs", one_bit_off)
    assert inference.main([str(models)]) == 1
    m4, m55 = capsys.readouterr().out.split("Cortex-M55")
    assert "DIFFERENT" in m4
    assert "DIFFERENT" in m55


def test_a_folder_without_models_is_a_mistake(tmp_path, capsys):
    assert inference.main([str(tmp_path)]) == 2
    assert "no .tflite file" in capsys.readouterr().err
