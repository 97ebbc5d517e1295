"""MAX_POOL_2D, AVERAGE_POOL_2D, MEAN and REDUCE_MAX."""

from stm32_export.codegen.fixed_point import split_scale
from stm32_export.codegen.graph import Operator
from stm32_export.codegen.helium import values as helium
from stm32_export.codegen.kernel import Cost, Costs, Kernel
from stm32_export.codegen.requantization import Levels
from stm32_export.codegen.window import Window


def lower_pooling(operator: Operator) -> Kernel:
    window = Window.of(operator, operator.options.filterHeight, operator.options.filterWidth)
    operator.require(window.in_channels == window.out_channels, "it changes the number of channels")
    operator.require(operator.output.quantized_like(operator.inputs[0]), "it changes the scale or zero point")
    maximum, levels = operator.kind == "MAX_POOL_2D", Levels.of(operator)
    return Kernel(
        operator,
        "pool",
        {"window": window, "maximum": maximum, "levels": levels},
        operator.inputs[:1],
        *_pool_costs(window, maximum, levels),
        lead=window.lead(),
        height=window.y.output,
        reach=window.reach,
        helium=helium.pool(window, maximum, levels),
    )


def _pool_costs(window: Window, maximum: bool, levels: Levels) -> Costs:
    reads = window.outputs * window.taps
    by_words = maximum and window.in_channels % 4 == 0 and not levels.bounds
    per_read = (0.7 if by_words else 4 if maximum else 3) * (1 if window.x.inside.all() else 1.5)
    dsp = per_read * reads + (1 if by_words else 10) * window.outputs + 15 * window.pixels
    return Costs(Cost(dsp, 450), Cost(7 * reads + (15 if maximum else 70) * window.outputs, 550))


def _runs(operator: Operator) -> tuple[int, ...]:
    """The input's shape as five runs of axes: kept, reduced, kept, reduced, kept."""
    source = operator.inputs[0]
    rank, axes = len(source.shape), operator.setting(1).ravel()
    operator.require(all(-rank <= axis < rank for axis in axes), "it names an axis that its input lacks")
    runs, position = [1] * 5, 4
    for axis in reversed(range(rank)):
        if source.shape[axis] > 1:
            position -= (axis in axes % rank) != position % 2
            operator.require(position >= 0, "it reduces more than two separate runs of axes")
            runs[position] *= source.shape[axis]
    fitting = operator.output.size * runs[1] * runs[3] == source.size
    operator.require(fitting, "its output's shape does not follow from its input's")
    return tuple(runs)


def lower_maximum(operator: Operator) -> Kernel:
    source, result = operator.inputs[0], operator.output
    operator.require(result.quantized_like(source), "it changes the scale or zero point")
    runs = _runs(operator)
    return Kernel(
        operator,
        "reduce",
        {"sizes": runs, "maximum": True, "start": -128},
        (source,),
        *_maximum_costs(source.size, result.size, channels=runs[4]),
        lead=0,
        helium=helium.reduce(runs, Levels.of(operator), mean=None),
    )


def _maximum_costs(inputs: int, outputs: int, channels: int) -> Costs:
    return Costs(
        Cost((6 if channels % 4 else 4.9) * inputs + 5 * outputs, 250), Cost(7.5 * inputs + 8 * outputs, 250)
    )


def lower_mean(operator: Operator) -> Kernel:
    source, result = operator.inputs[0], operator.output
    runs = _runs(operator)
    count = runs[1] * runs[3]
    multiplier, shift = split_scale(source.scale / result.scale)
    headroom = min(count.bit_length() - 1, 31 + shift)
    operator.require(shift <= 30, "its output's scale is too small for its input's")
    start, levels = -source.zero_point * count, Levels.of(operator)
    multiplier, shift = (multiplier << headroom) // count, shift - headroom
    return Kernel(
        operator,
        "reduce",
        {"sizes": runs, "start": start, "multiplier": multiplier, "shift": shift, "levels": levels},
        (source,),
        *_mean_costs(source.size, result.size, channels=runs[4]),
        lead=0,
        helium=helium.reduce(runs, levels, mean=(start, multiplier, shift)),
    )


def _mean_costs(inputs: int, outputs: int, channels: int) -> Costs:
    return Costs(
        Cost((4 if channels % 4 else 2.9) * inputs + 15 * outputs, 400), Cost(5 * inputs + 65 * outputs, 600)
    )
