"""Finds the best of `auto`'s candidates that suits a board. Trying one takes seconds, so few are tried."""

import math
from collections.abc import Callable

from pipeline.models.zoo.auto import WORK, Choice
from stm32_export.fit import Fit, Room

# One built-in model takes at least this share of another's time for a multiplication.
_LEAST_TIME_SHARE = 0.55


def best_that_suits(
    choices: list[Choice], fit_of: Callable[[Choice], Fit], room: Room, max_ms: float, channels: int
) -> Choice | None:
    """The first that suits. Costs do not fall steadily down the list, so none is skipped without cause."""
    tried: dict[Choice, Fit] = {}
    for choice in choices:
        if _is_too_large(choice, room, channels) or any(
            _rules_out(other, fit, choice, max_ms) for other, fit in tried.items()
        ):
            continue
        fit = tried[choice] = fit_of(choice)
        if fit.fits and fit.ms <= max_ms:
            return choice
    return None


def _is_too_large(choice: Choice, room: Room, channels: int) -> bool:
    work = WORK.get(_layers(choice))
    weights = work.weights * choice.weight_bits // 8 if work else 0
    return not room.holds(weights, math.prod(choice.size) * channels)


def _rules_out(tried: Choice, fit: Fit, choice: Choice, max_ms: float) -> bool:
    """Whether what we know of one candidate shows that another cannot suit."""
    if _layers(tried) == _layers(choice):
        # Flash hardly depends on the input's size, nor RAM and time on the weights' bits.
        too_much_flash = fit.flash_bytes > 1.02 * fit.room.flash_bytes
        too_much_else = fit.ram_bytes > fit.room.ram_bytes or fit.ms > max_ms
        if (too_much_flash and tried.weight_bits <= choice.weight_bits) or (
            too_much_else and tried.size == choice.size and tried.weight_bits >= choice.weight_bits
        ):
            return True
    known, wanted = _macs(tried), _macs(choice)
    return known > 0 and _LEAST_TIME_SHARE * fit.ms * wanted / known > max_ms


def _macs(choice: Choice) -> int:
    work = WORK.get(_layers(choice))
    return work.macs_a_pixel * math.prod(choice.size) if work else 0


def _layers(choice: Choice) -> tuple[str, float, int | None]:
    return choice.name, choice.width, choice.blocks
