"""MAX_POOL_2D, AVERAGE_POOL_2D and MEAN."""

from stm32_export.codegen.fixed_point import split_scale
from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Kernel
from stm32_export.codegen.requantization import Levels
from stm32_export.codegen.window import Window


def lower_pooling(operator: Operator) -> Kernel:
    window = Window.of(operator, operator.options.filterHeight, operator.options.filterWidth)
    operator.require(window.in_channels == window.out_channels, "it changes the number of channels")
    operator.require(operator.output.quantized_like(operator.inputs[0]), "it changes the scale or zero point")
    maximum = operator.kind == "MAX_POOL_2D"
    reads = window.outputs * window.taps
    levels = Levels.of(operator)
    by_words = maximum and window.in_channels % 4 == 0 and not levels.bounds
    per_read = (0.7 if by_words else 4 if maximum else 3) * (1 if window.x.inside.all() else 1.5)
    dsp = per_read * reads + (1 if by_words else 10) * window.outputs
    return Kernel(
        operator,
        "pool",
        {"window": window, "maximum": maximum, "levels": levels},
        operator.inputs[:1],
        dsp=Cost(dsp + 15 * window.pixels, 450),
        portable=Cost(7 * reads + (15 if maximum else 70) * window.outputs, 550),
        lead=window.lead(),
        height=window.y.output,
        reach=window.reach,
    )


def lower_mean(operator: Operator) -> Kernel:
    source, result = operator.inputs[0], operator.output
    rank, axes = len(source.shape), operator.constant(1, "int32").ravel()
    operator.require(all(-rank <= axis < rank for axis in axes), "it names an axis that its input lacks")
    runs, position = [1] * 5, 4  # kept, averaged, kept, averaged, kept
    for axis in reversed(range(rank)):
        if source.shape[axis] > 1:
            position -= (axis in axes % rank) != position % 2
            operator.require(position >= 0, "it averages more than two separate runs of axes")
            runs[position] *= source.shape[axis]
    count = runs[1] * runs[3]
    operator.require(
        result.size * count == source.size, "its output's shape does not follow from its input's"
    )

    multiplier, shift = split_scale(source.scale / result.scale)
    headroom = min(count.bit_length() - 1, 31 + shift)
    operator.require(shift <= 30, "its output's scale is too small for its input's")
    return Kernel(
        operator,
        "mean",
        {
            "sizes": tuple(runs),
            "bias": -source.zero_point * count,
            "multiplier": (multiplier << headroom) // count,
            "shift": shift - headroom,
            "levels": Levels.of(operator),
        },
        (source,),
        dsp=Cost((4 if runs[4] % 4 else 2.9) * source.size + 15 * result.size, 400),
        portable=Cost(5 * source.size + 65 * result.size, 600),
        lead=0,
    )
