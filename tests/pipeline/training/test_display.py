import time

from pipeline.training.display import Display
from tests.pipeline.training import tiny

LOGS = {"height": 8, "width": 12, "loss": 1, "val_accuracy": 0.5, "val_accuracy_live": 0.25, "seconds": 1}


def shown(mode, folder, capsys):
    batches = tiny.loop(folder, epochs=50).batches
    started, callback = time.monotonic(), Display(mode, "train", batches, 0, batches.steps)
    for epoch in range(50):
        for batch in range(batches.steps_per_epoch):
            callback.on_train_batch_end(batch)
        time.sleep(0.02)
        callback.on_epoch_end(epoch, LOGS)
    callback.on_train_end()
    return capsys.readouterr().out, time.monotonic() - started


def test_off_a_terminal_there_is_a_line_an_epoch_with_the_time_left(tmp_path, capsys):
    _, *lines = shown("auto", tmp_path, capsys)[0].splitlines()
    assert len(lines) == 50 and lines[25].startswith("train: epoch 26/50") and lines[25].endswith(" s left")


def test_the_bar_shows_the_time_left_and_is_redrawn_at_most_4_times_a_second(tmp_path, capsys):
    text, seconds = shown("bar", tmp_path, capsys)
    assert text.endswith("train: epoch 50/50, validation 50.0%\n")
    assert 3 <= text.count("left") <= 4 * seconds
