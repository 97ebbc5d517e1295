"""Advice that holds for every task. Each rule speaks only if it applies."""

from collections.abc import Iterable, Iterator

from pipeline.report.facts import Advice, Facts


def too_large(facts: Facts) -> Iterator[Advice]:
    if not facts.firmware.fits:
        yield Advice(
            "Use a smaller model",
            f"{facts.firmware.verdict} A smaller input saves RAM, and a narrower model saves both.",
        )


def offline(facts: Facts) -> Iterator[Advice]:
    if facts.lacks:
        yield Advice(
            "Get the pretrained weights",
            f"This run had to do without {', '.join(facts.lacks)}. Run “tinykiln download” on a machine that "
            "is online, then delete this run's train folder and run it again.",
        )


def on_the_chip(facts: Facts) -> Iterator[Advice]:
    if facts.firmware.self_test:
        emulate = "" if facts.emulate else " Without a board, “make emulate RUN=DIR” runs it in QEMU."
        yield Advice(
            "Run it on the chip",
            f"Flash firmware/firmware.bin to the {facts.firmware.board.name}: it checks the model's "
            f"answers and measures the real time.{emulate}",
        )


def around(facts: Facts, own: Iterable[Advice]) -> list[Advice]:
    """A task's own advice, in its place among this."""
    return [*too_large(facts), *offline(facts), *own, *on_the_chip(facts)]
