import errno
import os

import pytest

from pipeline.backend.frameworks import keras
from pipeline.training.checkpoint import load_checkpoint
from tests.pipeline.training import tiny


class Interrupt(keras.callbacks.Callback):
    """Ctrl-C after so many steps of this attempt."""

    def __init__(self, after=None):
        super().__init__()
        self.after, self.steps = after, 0

    def on_train_batch_end(self, batch, logs=None):
        self.steps += 1
        if self.steps == self.after:
            raise KeyboardInterrupt


def scores(state):
    return [{key: value for key, value in row.items() if key != "seconds"} for row in state.history]


def test_an_interrupted_run_ends_as_one_left_alone(tmp_path):
    """With dropout, a new size, an earlier best score, a rate that a callback cut, and early stopping."""

    def attempt(name, interrupt):
        loop = tiny.loop(
            tmp_path / name,
            tiny.model(dropout=0.3),
            epochs=8,
            checkpoint={"every_steps": 3, "monitor": "val_loss", "mode": "max"},
            early_stopping={"patience": 2},
        )
        plateau = keras.callbacks.ReduceLROnPlateau("val_loss", 0.5, patience=2, mode="max")
        log = keras.callbacks.CSVLogger(tmp_path / f"{name}.csv")
        return loop, loop.fit([interrupt, plateau, log])

    alone, expected = attempt("alone", Interrupt())
    assert len(expected.history) == 7  # the deployed size from the fifth, and two more that are no better
    for steps in (7, 20):  # resumed from step 6, then from step 24
        with pytest.raises(KeyboardInterrupt):
            attempt("resumed", Interrupt(steps))
    counter = Interrupt()
    resumed, state = attempt("resumed", counter)

    assert counter.steps == 4
    assert scores(state) == scores(expected)
    assert state.kept["epoch"] == expected.kept["epoch"]
    assert tiny.same_weights(resumed.learner.model, alone.learner.model)
    assert tiny.same_weights(resumed.learner.average.model, alone.learner.average.model)
    assert len((tmp_path / "resumed.csv").read_text().splitlines()) == 1 + 7


def test_a_full_disk_leaves_the_checkpoint_before(tmp_path, monkeypatch):
    def fill_disk(epoch, logs):
        def refuse(descriptor):
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

        if epoch == 2:
            monkeypatch.setattr(os, "fsync", refuse)

    with pytest.raises(OSError, match="No space"):
        tiny.loop(tmp_path).fit([keras.callbacks.LambdaCallback(on_epoch_end=fill_disk)])
    monkeypatch.undo()
    counter = Interrupt()
    assert [row["epoch"] for row in tiny.loop(tmp_path).fit([counter]).history] == [1, 2, 3, 4]
    assert counter.steps == 8


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    tiny.loop(folder, epochs=1).fit()
    return (folder / "checkpoint.npz").read_bytes()


@pytest.mark.parametrize(
    ("damage", "optimizer"),
    [
        (lambda whole: b"", {}),
        (lambda whole: whole[: len(whole) // 2], {}),
        (lambda whole: whole[:400] + bytes(100) + whole[500:], {}),
        (lambda whole: whole, {"name": "sgd"}),
    ],
    ids=["empty", "cut", "overwritten", "of other variables"],
)
def test_an_unusable_checkpoint_is_set_aside_and_restores_nothing(
    damage, optimizer, checkpoint, tmp_path, capsys
):
    (tmp_path / "checkpoint.npz").write_bytes(damage(checkpoint))
    learner = tiny.loop(tmp_path, optimizer=optimizer).learner
    assert load_checkpoint(tmp_path, learner.variables).step == 0
    assert tiny.same_weights(learner.model, tiny.model())
    assert "starts again" in capsys.readouterr().out
    assert [file.name for file in tmp_path.iterdir()] == ["checkpoint.damaged"]
