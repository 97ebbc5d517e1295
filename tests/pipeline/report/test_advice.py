import pytest

from pipeline.config.schema import Config
from pipeline.report.advice import advise
from tests.pipeline.report.made_up import facts, history

FAIR = ((80, 10, 10), (10, 80, 10), (10, 10, 80))
UNEVEN = {"train": {"cat": 900, "dog": 800, "fox": 100}, "val": {"cat": 300}}
FEW = {"train": {"cat": 30, "dog": 30, "fox": 30}, "val": {"cat": 300}}

CASES = [
    (
        facts(firmware={"fits": False, "verdict": "RAM is over by 3 KiB.", "self_test": None}),
        "smaller model",
        "by 3 KiB",
    ),
    (facts(((270, 0, 0), (20, 0, 0), (10, 0, 0))), "Do not deploy", "would score 90.0%"),
    (facts(data={"findings": {"conflicts": 7}}), "labels that disagree", ": 7."),
    (
        facts(FAIR, quantize={"val_accuracy": {"float": 0.97, "qat": 0.97}}),
        "like the test's",
        "97.0% on validation",
    ),
    (
        facts(FAIR, history=history(0.99, 0.8)),
        "more varied photos",
        "99% of its training images right, but 80%",
    ),
    (facts(FAIR, data={"counts": FEW}), "Add more photos", "has 30 to train on"),
    (facts(FAIR, history=history(0.78, 0.8)), "Train for longer", "train.epochs=8"),
    (facts(quantize={"val_accuracy": {"float": 0.99, "qat": 0.96}}), "8 bits", "3.0 points"),
    (facts(((90, 0, 10), (1, 99, 0), (5, 0, 95))), "“cat” and “fox”", "15 of the 16 mistakes"),
    (facts(data={"counts": UNEVEN}), "Even out", "“cat” has 900 training images and “fox” has 100"),
    (facts(((10, 0, 0), (0, 10, 0), (0, 0, 10))), "Test on more", "from 89% to 100%"),
    (
        facts(FAIR, history=[], firmware={"flash_bytes": 1024, "ram_bytes": 2048}),
        "spare memory",
        "383.0 KiB of flash",
    ),
    (facts(sample=True), "your own photos", "data.path"),
]


def test_a_good_run_is_told_only_to_try_the_chip():
    assert [advice.title for advice in advise(facts())] == ["Run it on the chip"]


@pytest.mark.parametrize(("run", "title", "figure"), CASES, ids=[case[1] for case in CASES])
def test_each_trouble_comes_first_with_its_own_figures(run, title, figure):
    first = advise(run)[0]
    assert title in first.title
    assert figure in f"{first.reason} {first.setting}"


def test_every_suggested_setting_is_a_config_key():
    settings = {
        advice.setting.partition("=")[0] for run, _, _ in CASES for advice in advise(run) if advice.setting
    }
    assert len(settings) == 4
    for section, key in (setting.split(".") for setting in settings):
        assert key in Config.model_fields[section].annotation.model_fields
