"""The geometry that convolutions and poolings share."""

from dataclasses import dataclass, replace

import numpy as np
from ai_edge_litert.schema_py_generated import Padding

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Reach


@dataclass(frozen=True)
class Axis:
    """One direction of a sliding window. `struct axis` in C."""

    input: int
    output: int
    taps: int
    stride: int
    dilation: int
    pad: int
    """Before the first input."""

    @property
    def is_single(self) -> bool:
        return self.input == self.output == self.taps == 1 and not self.pad

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def pad_after(self) -> int:
        return max(0, (self.output - 1) * self.stride + self.span - self.pad - self.input)

    @property
    def starts(self) -> np.ndarray:
        return np.arange(self.output) * self.stride - self.pad

    @property
    def inside(self) -> np.ndarray:
        """For each output, whether its window is free of padding."""
        return (self.starts >= 0) & (self.starts + self.span <= self.input)

    @property
    def taps_inside(self) -> np.ndarray:
        """For each output, how many of its taps are not padding."""
        places = self.starts[:, None] + self.dilation * np.arange(self.taps)
        return ((places >= 0) & (places < self.input)).sum(axis=1)


@dataclass(frozen=True)
class Window:
    """`struct window` in C."""

    y: Axis
    x: Axis
    in_channels: int
    out_channels: int

    @classmethod
    def of(cls, operator: Operator, height: int, width: int) -> "Window":
        source, result, options = operator.inputs[0].shape, operator.output.shape, operator.options
        images = len(source) == len(result) == 4 and source[0] == result[0] == 1
        operator.require(
            images, "it must work on a batch of one image", "Export the model with a batch of one."
        )
        top, bottom, left, right = operator.padding
        axes = []
        for size, output, taps, stride, dilation, before, after in (
            (
                source[1],
                result[1],
                height,
                options.strideH,
                getattr(options, "dilationHFactor", 1),
                top,
                bottom,
            ),
            (
                source[2],
                result[2],
                width,
                options.strideW,
                getattr(options, "dilationWFactor", 1),
                left,
                right,
            ),
        ):
            operator.require(min(taps, stride, dilation) >= 1, "its size, stride or dilation is below 1")
            span, padded = (taps - 1) * dilation + 1, size + before + after
            room = padded if options.padding == Padding.SAME else padded - span + 1
            operator.require(
                output == -(-room // stride), "its output's shape does not follow from its input's"
            )
            pad = max(0, (output - 1) * stride + span - padded) // 2
            axes.append(Axis(size, output, taps, stride, dilation, pad + before))
        window = cls(axes[0], axes[1], source[3], result[3])
        return window.turned if window.y.is_single else window  # so that it has rows to take turns with

    @property
    def turned(self) -> "Window":
        """If either axis is single, this is the same work on the same bytes."""
        return replace(self, y=self.x, x=self.y)

    @property
    def pixels(self) -> int:
        return self.y.output * self.x.output

    @property
    def outputs(self) -> int:
        return self.pixels * self.out_channels

    @property
    def taps(self) -> int:
        return self.y.taps * self.x.taps

    @property
    def is_padded(self) -> bool:
        return any(axis.pad or axis.pad_after for axis in (self.y, self.x))

    @property
    def is_pointwise(self) -> bool:
        """Whether each output pixel comes from the input pixel in its place."""
        return self.taps == 1 and all(
            axis.input == axis.output and axis.stride == 1 for axis in (self.y, self.x)
        )

    @property
    def reach(self) -> Reach:
        return Reach(self.y.stride, self.y.pad, self.y.span - 1 - self.y.pad)

    def lead(self, written: int = 1) -> int:
        """How far below its input the output must start, if outputs up to `written` pixels from the
        start of a pixel are stored before that pixel's window is read for the last time."""
        corners = self.y.starts.clip(min=0)[:, None] * self.x.input + self.x.starts.clip(min=0)
        ends = (np.arange(self.pixels) + written) * self.out_channels
        return int((ends - corners.ravel() * self.in_channels).max())
