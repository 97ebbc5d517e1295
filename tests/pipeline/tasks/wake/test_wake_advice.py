"""What the report tells the owner of a wake word that is often missed."""

from types import SimpleNamespace

from pipeline.scoring.alarms import Alarms
from pipeline.tasks.wake.report import _advice
from pipeline.tasks.wake.results import Listened


def test_a_word_that_is_often_missed_is_offered_a_looser_rate_with_its_misses():
    # Ten hours, in which each percent lower adds a false alarm: 1 an hour at 89%, and 5 at 49%.
    alarms = Alarms(hours=10, counts={percent: 99 - percent for percent in range(99, 9, -1)})
    negatives = Listened(split="val", alarms=alarms, moments=[])
    scored = SimpleNamespace(
        percent=89,
        shipped_score=SimpleNamespace(accuracy=0.7),
        missed_by_percent={percent: 0.3 if percent > 70 else 0.04 for percent in range(1, 100)},
        negatives=negatives,
        is_small=False,
    )
    stored = SimpleNamespace(counts={"train": {"kiln": 18}, "val": {"kiln": 2}})
    *_, voices, looser = _advice(scored, SimpleNamespace(rate=1, held_out=negatives), stored)
    assert "20 takes" in str(voices) and "missed 30.0%" in str(voices)
    assert "missed 4.0%" in str(looser) and "wake.false_alarms_an_hour=5" in str(looser)
