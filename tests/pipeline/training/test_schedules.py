import pytest

from pipeline.config.training import Schedule
from pipeline.training.schedules import rate_shares
from tests.pipeline.training import tiny


@pytest.mark.parametrize(
    ("settings", "after_warm_up"),
    [
        ({"name": "constant"}, [1, 1, 1, 1]),
        ({"name": "linear"}, [1, 0.75, 0.5, 0.25]),
        ({"name": "linear", "final": 0.2}, [1, 0.8, 0.6, 0.4]),
        ({"name": "cosine"}, [1, 0.85355, 0.5, 0.14645]),
        ({"name": "step", "final": 0.1, "drops": 1}, [1, 1, 0.1, 0.1]),
        ({"name": "inverse_time", "final": 0.2}, [1, 1 / 2, 1 / 3, 1 / 4]),
    ],
)
def test_the_rate_rises_then_follows_the_schedule(settings, after_warm_up):
    shares = rate_shares(Schedule(warmup=0.43, **settings), 7)
    assert shares == pytest.approx([0.25, 0.5, 0.75, *after_warm_up], abs=1e-5)


def test_each_step_runs_at_its_scheduled_rate(tmp_path):
    loop = tiny.loop(
        tmp_path, epochs=2, batch_size=20, optimizer={"learning_rate": 0.3}, schedule={"warmup": 0.5}
    )
    rates, step = [], loop.learner.step
    loop.learner.step = lambda *batch: rates.append(loop.learner.rate) or step(*batch)
    loop.fit()
    assert rates == pytest.approx([0.075, 0.15, 0.225, 0.3, 0.2, 0.1], rel=1e-5)
