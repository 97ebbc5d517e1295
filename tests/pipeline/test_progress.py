from types import SimpleNamespace

from pipeline import progress


def test_a_long_step_tells_its_time_left_and_a_short_one_says_nothing(monkeypatch, capsys):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    for _ in progress.tracked(range(9), "short"):
        clock.now += 1
    for _ in progress.tracked(iter(range(100)), "long", 100):
        clock.now += 2
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0], lines[14]) == ("long: 5%, about 3 min left", "long: 75%, about 50 s left")
