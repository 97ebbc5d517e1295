import numpy as np
import pytest

from pipeline.data.store import load_split
from pipeline.inputs.motion.kind import KIND
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.spooling import SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.storing import store
from pipeline.runs.settings import Options, Settings
from pipeline.tasks.listing import list_dataset
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, write
from tests.pipeline.inputs.signal.made import write_log

NAMES = class_folders(down=1, stand=1, up=2, walk=1)
MERGED = "{walking: walk, stairs: [up, Down]}"


def configured(path, classes):
    return Settings().updated(Options.parse(data=path, settings=[f"data.classes={classes}"])).config()


@pytest.mark.parametrize("layout", ["folders", "table", "arrays"])
def test_classes_are_merged_renamed_dropped_and_ordered_in_any_layout(layout, tmp_path):
    labels = [name.partition("/")[0] for name in NAMES]
    write(
        write(tmp_path / "folders", NAMES).parent,
        {"l.csv": "".join(f"folders/{n},{n[:-6]}\n" for n in NAMES)},
    )
    np.savez(tmp_path / "a.npz", x=np.zeros((5, 4, 4)), y=labels)
    path = tmp_path / {"folders": "folders", "table": "l.csv", "arrays": "a.npz"}[layout]
    listing = list_dataset(configured(path, MERGED)).labelled
    assert listing.classes == ["walking", "stairs"]
    assert [entry.label for entry in listing.entries] == ["stairs"] * 3 + ["walking"]
    assert "stairs is up and Down; without stand" in listing.reading["Classes"] and not listing.notes


def test_the_rows_of_a_log_follow_and_a_dropped_class_sets_no_range(tmp_path):
    levels, rng = {"down": 1, "stand": 50, "up": 2, "walk": 3}, np.random.default_rng(0)
    for number in range(3):
        values = np.repeat(list(levels.values()), 128)[:, None] + rng.normal(0, 0.01, (512, 3))
        write_log(tmp_path / f"logs/{number}.csv", values, labels=np.repeat(list(levels), 128))
    config = configured(tmp_path / "logs", MERGED)
    dataset = list_dataset(config)
    signal = KIND.format_of(config.input, dataset.labelled)
    frames, kept = frames_of(signal), Store(tmp_path, signal)
    spool = SignalSpool(kept, KIND.read_all, (1, frames.count(signal.window), frames.levels))
    store(dataset, spool, config.data, 0, tmp_path)
    means = kept.cut(kept.windows("test")).mean(axis=(1, 2)).round()
    assert dict(zip(means, load_split(tmp_path, "test").labels, strict=True)) == {1: 1, 2: 1, 3: 0}
    assert signal.channels[0].span < 5


def test_another_order_is_another_dataset_despite_the_cache(tmp_path):
    data = write(tmp_path / "data", class_folders(**{"2": 1, "10": 1}))
    one, other = (
        list_dataset(configured(data, order), tmp_path / "cache") for order in ("[2, 10]", "[10, 2]")
    )
    assert (one.labelled.classes, other.labelled.classes) == (["2", "10"], ["10", "2"])
    assert (
        one.training_digest != other.training_digest == list_dataset(configured(data, "null")).training_digest
    )


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        ("[walk, stnd]", "no label 'stnd'. Did you mean 'stand'"),
        ("{a: [up, down], b: [walk, up]}", "'up' is given to two classes"),
        ("{all: [up, down]}", "two classes or more"),
        ("[{stairs: up}, walk]", "write a list of labels"),
    ],
)
def test_classes_that_cannot_be_meant_are_refused(classes, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        list_dataset(configured(write(tmp_path, NAMES), classes))
