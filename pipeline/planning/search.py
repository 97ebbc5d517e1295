"""Finds the best of `auto`'s candidates that suits a board. Trying one takes seconds, so few are tried."""

import math
from collections.abc import Callable

from pipeline.models.zoo.auto import WORK
from pipeline.runs.plan import Plan
from stm32_export.fit import Fit, Room

# One built-in model takes at least this share of another's time for a multiplication.
_LEAST_TIME_SHARE = 0.55


def best_that_suits(
    plans: list[Plan], fit_of: Callable[[Plan], Fit], room: Room, max_ms: float
) -> Plan | None:
    """The first that suits. Costs do not fall steadily down the list, so none is skipped without cause."""
    tried: list[tuple[Plan, Fit]] = []
    for plan in plans:
        if _is_too_large(plan, room) or any(_rules_out(other, fit, plan, max_ms) for other, fit in tried):
            continue
        tried.append((plan, fit := fit_of(plan)))
        if fit.fits and fit.ms <= max_ms:
            return plan
    return None


def _is_too_large(plan: Plan, room: Room) -> bool:
    work = WORK.get(_layers(plan))
    weights = work.weights * plan.weight_bits // 8 if work else 0
    return not room.holds(weights, math.prod(plan.shape))


def _rules_out(tried: Plan, fit: Fit, plan: Plan, max_ms: float) -> bool:
    """Whether what we know of one candidate shows that another cannot suit."""
    if _layers(tried) == _layers(plan):
        # Flash hardly depends on the input's size, nor RAM and time on the weights' bits.
        too_much_flash = fit.flash_bytes > 1.02 * fit.room.flash_bytes
        too_much_else = fit.ram_bytes > fit.room.ram_bytes or fit.ms > max_ms
        if (too_much_flash and tried.weight_bits <= plan.weight_bits) or (
            too_much_else and tried.size == plan.size and tried.weight_bits >= plan.weight_bits
        ):
            return True
    known, wanted = _macs(tried), _macs(plan)
    return known > 0 and _LEAST_TIME_SHARE * fit.ms * wanted / known > max_ms


def _macs(plan: Plan) -> int:
    work = WORK.get(_layers(plan))
    return work.macs_a_pixel * math.prod(plan.size) if work else 0


def _layers(plan: Plan) -> tuple[str, float, int | None]:
    return plan.model or "", plan.width, plan.blocks
