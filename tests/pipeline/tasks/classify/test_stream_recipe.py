"""What a classifier of sound or motion is shown, and when it is cross-validated."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.config.schema import Config
from pipeline.data.listing import Dataset, Listing
from pipeline.inputs.signal.kind import store_of
from pipeline.runs.job import Job
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.classify.examples import folds_of, learnt_from
from pipeline.tasks.classify.noises import Noises
from pipeline.tasks.table import task_of
from pipeline.training.resolution import Epoch
from stm32_export.errors import Error
from tests.pipeline.inputs.signal.made import swing, write_log, write_whistles
from tests.pipeline.inputs.signal.test_windows import Prepared
from tests.pipeline.stages.jobs import record


def job_on(data):
    prepared, run = Prepared(data), data.with_name("run")
    run.mkdir()
    prepared.out.rename(run / "data")
    plan = replace(prepared.plan, model="temporal5")
    record(run, plan, prepared.stored)
    return Job(Config(), plan, Dataset(Listing(data, [], plan.classes, [])), RunFolder(run), run, run)


def with_keys(job, **keys):
    return replace(job, config=Config.model_validate(keys))


def batches_of(job):
    return task_of(job.plan).batches(job, [Epoch(*job.plan.size, 1)], 64)


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    return job_on(write_whistles(tmp_path_factory.mktemp("words") / "data"))


@pytest.fixture(scope="module")
def wearers(tmp_path_factory):
    data, rng = tmp_path_factory.mktemp("wearers") / "data", np.random.default_rng(0)
    for person in range(5):
        for name, hertz in (("slow", 1), ("fast", 5)):
            write_log(
                data / ("train" if person else "test") / name / f"user0{person}_1.csv", swing(hertz, rng, 12)
            )
    return job_on(data)


def test_the_beginnings_and_ends_of_words_are_added_to_the_idle_class(words):
    batches, store = batches_of(with_keys(words, augment={"noise": 0})), store_of(words)
    added = np.s_[len(learnt_from(words).balanced_rows()) :]
    fragments = batches.windows[added]
    assert len(fragments) > 50 and set(batches.targets.labels[added]) == {words.plan.classes.index("silence")}
    wholes = store.windows("train")[fragments["recording"]]
    steps = [np.diff(store.cut(some)[..., 0].astype(float)) for some in (fragments, wholes)]
    shares = np.mean(steps[0] != 0, axis=1) / np.mean(steps[1] != 0, axis=1)
    assert 0.1 < shares.min() < shares.max() < 0.6


def test_noise_is_of_no_class_and_adds_no_output(wearers):
    samples, targets = batches_of(with_keys(wearers, augment={"noise": 1, "transforms": []})).batch(0)
    is_noise = (targets == 0.5).all(axis=1)
    assert targets.shape == (64, 2) and 20 < is_noise.sum() < 44
    # A swing is one pure tone.
    powers = np.abs(np.fft.rfft(samples[:, 0, :, 0].astype(float))[:, 1:]) ** 2
    purity = np.sort(powers)[:, -3:].sum(axis=1) / powers.sum(axis=1)
    assert np.median(purity[is_noise]) < 0.7 < purity[~is_noise].min()


def test_a_noise_depends_on_its_seed_and_number_alone(words):
    store = store_of(words)
    first, again, other = (Noises(store, seed, store.windows("train")) for seed in (0, 0, 1))
    forwards, backwards = [first[n] for n in range(40)], [again[n] for n in reversed(range(40))]
    np.testing.assert_array_equal(forwards, backwards[::-1])
    assert np.abs(forwards).max() <= 1 and not np.allclose(first[0], other[0])


def test_few_people_are_each_held_out_once_and_all_learnt_from(wearers):
    assert folds_of(wearers) == [["user01"], ["user02"], ["user03"], ["user04"]]
    assert set(learnt_from(wearers).groups) == {"user01", "user02", "user03", "user04"}
    assert folds_of(with_keys(wearers, train={"folds": 2})) == [["user01", "user03"], ["user02", "user04"]]


@pytest.mark.parametrize(
    "keys",
    [
        {"train": {"folds": 0}},
        {"train": {"epochs": 1000}},
        {"train": {"early_stopping": {"patience": 2}}},
        {"data": {"val_fraction": 0.2}},
    ],
)
def test_without_folds_the_validation_people_stay_held_out(wearers, keys):
    job = with_keys(wearers, **keys)
    assert not folds_of(job) and len(set(learnt_from(job).groups)) == 3


def test_folds_that_cannot_be_had_are_refused(words, wearers):
    with pytest.raises(Error, match="needs two people"):
        folds_of(with_keys(words, train={"folds": 3}))
    with pytest.raises(Error, match="need a validation split"):
        folds_of(with_keys(wearers, train={"folds": 3, "checkpoint": {"keep": "best"}}))


def test_the_only_source_of_a_class_is_in_no_fold(tmp_path):
    rng = np.random.default_rng(0)
    for person in range(5):
        for name, hertz in (("slow", 1), ("fast", 5), ("rowing", 3))[: 2 + (person == 1)]:
            split = "train" if person else "test"
            write_log(tmp_path / f"data/{split}/{name}/user0{person}_1.csv", swing(hertz, rng, 12))
    assert folds_of(job_on(tmp_path / "data")) == [["user02"], ["user03"], ["user04"]]
