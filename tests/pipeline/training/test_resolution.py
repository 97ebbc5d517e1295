import pytest

from pipeline.config.augment import Resolution
from pipeline.training.resolution import scheduled_epochs


def sizes(count, deployed, **settings):
    return [epoch.size for epoch in scheduled_epochs(count, deployed, Resolution(**settings), 0.5)]


def test_training_starts_small_and_mild_and_ends_deployed_and_strong():
    assert sizes(10, (32, 64)) == [(20, 40)] * 3 + [(24, 48)] * 3 + [(32, 64)] * 4
    strengths = [epoch.strength for epoch in scheduled_epochs(5, (32, 64), Resolution(), 0.4)]
    assert strengths == pytest.approx([0.4, 0.6, 0.8, 1, 1])


def test_periodic_sizes_cycle_and_fixed_ones_stay():
    small, large, deployed = (8, 8), (40, 40), (32, 32)
    cycle = sizes(6, deployed, mode="periodic", sizes=[small, large], period=2)
    assert cycle == [small, small, large, large, small, deployed]
    assert sizes(3, deployed, mode="fixed") == [deployed] * 3


@pytest.mark.parametrize("mode", ["progressive", "periodic", "fixed"])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_the_last_epoch_is_always_the_deployed_one(mode, count):
    last = scheduled_epochs(count, (24, 40), Resolution(mode=mode, full_size_from=1), 0)[-1]
    assert (last.height, last.width, last.strength) == (24, 40, 1)


def test_a_tiny_image_is_never_shrunk_or_enlarged():
    assert sizes(4, (10, 12)) == [(10, 12)] * 4
