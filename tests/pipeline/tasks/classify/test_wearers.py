"""A wearable's run: its people, its state, and a hop that lets the sensor rest."""

import json

import numpy as np
import pytest

import tinykiln
from tests.pipeline.inputs.signal.made import swing, write_log

HERTZ = {"stroll": 1, "walk": 1.3, "run": 5, "skip": 9}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """user02's classes are the wrong way round, which only a model that never met them can show."""
    home, rng = tmp_path_factory.mktemp("wearers"), np.random.default_rng(0)
    for person in range(6):
        for name, hertz in HERTZ.items():
            for take in range(1 if person == 2 else 4):
                file = (
                    home / ("data/test" if person > 3 else "data/train") / name / f"user0{person}_{take}.csv"
                )
                write_log(file, swing(abs(6 - hertz) if person == 2 else hertz, rng, 8))
    keys = {"data.classes": {"slow": ["stroll", "walk"], "fast": "run"}, "input.window_ms": 1280}
    keys |= {"model.name": "temporal5", "model.width": 0.5, "train.epochs": 4, "quantize.epochs": 0}
    return tinykiln.run(data=home / "data", run=home / "run", board="NUCLEO-L432KC", set=keys)


def test_each_person_is_scored_by_a_model_that_never_met_them(run):
    groups = json.loads((run / "evaluate/metrics.json").read_text())["by_group"]
    assert sorted(one["group"] for one in groups["test"]) == groups["members"]["test"] == ["user04", "user05"]
    worst, *others = groups["folds"]
    assert worst["group"] == "user02" and worst["accuracy"] < 0.2
    assert len(others) == 3 and min(one["accuracy"] for one in others) > 0.6
    page = (run / "report/index.html").read_text()
    assert "Record more people" in page and "Spend the spare memory" not in page
    assert "learnt from all of the training and validation groups" in page


def test_predict_gives_a_long_logs_spans_minutes_and_score(run, tmp_path, capsys):
    rng, names = np.random.default_rng(1), ["walk", "run", "stroll", "skip"]
    values = np.concatenate(
        [swing(HERTZ[name] % 4 if name == "skip" else HERTZ[name], rng, 30) for name in names]
    )
    write_log(tmp_path / "day.csv", values, labels=np.repeat(names, 1500))
    (row,) = tinykiln.predict(tmp_path / "day.csv", run=run)
    assert [state["label"] for state in row["states"]] == ["slow", "fast", "slow"]
    first, second, third = (state["start_s"] for state in row["states"])
    assert 1.28 <= first < 5 and 30 < second < 34 and 60 < third < 64
    assert row["minutes"]["fast"] == pytest.approx((third - second) / 60, abs=0.001)
    late = first + (second - 30) + (third - 60)
    assert row["score"] == pytest.approx({"right": 1 - late / 90, "minutes": 1.5}, abs=0.001)
    assert "skip are of no class" in capsys.readouterr().err


def test_predict_scores_a_log_with_a_gap_and_brief_labels(run, tmp_path):
    labels = np.where(np.arange(3000) % 100 < 20, "run", "walk")
    write_log(tmp_path / "day.csv", swing(1, np.random.default_rng(1), 60), labels=labels)
    lines = (tmp_path / "day.csv").read_text().splitlines(keepends=True)
    (tmp_path / "day.csv").write_text("".join(lines[:1001] + lines[1101:]))
    (row,) = tinykiln.predict(tmp_path / "day.csv", run=run)
    assert 0.7 < row["score"]["right"] < 0.8


def test_a_long_hop_trains_nothing_again_and_saves_charge(run):
    def results(stage):
        return json.loads((run / stage / "stage.json").read_text())["results"]

    trained, busy = (run / "train/model.keras").stat().st_mtime_ns, results("firmware")["duty"]
    right = results("evaluate")["states"]["right"]
    tinykiln.run(run=run, set={"stream.hop_ms": 10_000})
    duty = results("firmware")["duty"]
    assert (run / "train/model.keras").stat().st_mtime_ns == trained
    assert "#define MODEL_REST_MS 8720\n" in (run / "export-c/model_signal.h").read_text()
    assert duty["awake"] < busy["awake"] / 10 and results("evaluate")["states"]["right"] < right
    assert duty["mah_a_day"] == pytest.approx(24 * (6.7 * duty["awake"] + 0.00128), rel=0.001)
    assert (
        f"{duty['mah_a_day']:.3g} mAh a day</b>. That is an estimate"
        in (run / "report/index.html").read_text()
    )
