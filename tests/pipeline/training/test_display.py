import time

import pytest

from pipeline.training.display import display
from tests.pipeline.training import tiny

LOGS = {"height": 8, "width": 12, "loss": 1, "val_accuracy": 0.5, "val_accuracy_live": 0.25, "seconds": 1}


def shown(mode, folder, capsys):
    batches = tiny.loop(folder, epochs=50).batches
    started = time.monotonic()
    with display(mode, "train", batches, 0, batches.steps) as callback:
        for epoch in range(50):
            callback.on_epoch_begin(epoch)
            for batch in range(batches.steps_per_epoch):
                callback.on_train_batch_end(batch)
            time.sleep(0.02)
            callback.on_epoch_end(epoch, LOGS)
    return capsys.readouterr().out, time.monotonic() - started


@pytest.mark.parametrize(("mode", "lines"), [("auto", 50), ("silent", 0)])
def test_off_a_terminal_there_is_a_line_an_epoch_unless_silent(mode, lines, tmp_path, capsys):
    assert len(shown(mode, tmp_path, capsys)[0].splitlines()) == lines


def test_the_bar_shows_the_time_left_and_is_redrawn_at_most_8_times_a_second(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    text, seconds = shown("bar", tmp_path, capsys)
    assert "epoch 50/50, validation 50.0%" in text
    assert 3 <= text.count("left") <= 8 * seconds


def test_a_line_tells_the_time_left(tmp_path, capsys):
    assert shown("line", tmp_path, capsys)[0].splitlines()[25].endswith(" s left")
