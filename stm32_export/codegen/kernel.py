"""What lowering makes of an operator: a C kernel with its constants, its needs in RAM and its cost."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from stm32_export.codegen.graph import Operator, Tensor

CYCLES_AN_INSTRUCTION = 1.35
"""Typical of compiled C on a Cortex-M4."""


@dataclass(frozen=True)
class Records:
    """A constant array of structs in flash."""

    ctype: str
    members: tuple[np.ndarray, ...]
    """One array for each member of the struct, with a row for each record."""

    @property
    def nbytes(self) -> int:
        return sum(member.nbytes for member in self.members)


@dataclass(frozen=True)
class Routine:
    """A function in assembly, made from templates/<template>.s.j2. Layers of one shape share it."""

    template: str
    parameters: dict[str, Any]
    code_bytes: int

    @property
    def key(self) -> str:
        return f"{self.template} {self.parameters}"


@dataclass(frozen=True)
class Cost:
    """Estimates for one kind of core. The code leaves out routines, which are counted once each."""

    instructions: float
    code_bytes: float
    modelled_cycles: float | None = None
    """For a kernel that is tuned for them: on a Cortex-M4, or for Helium on a Cortex-M55."""

    @property
    def cycles(self) -> float:
        return self.modelled_cycles or CYCLES_AN_INSTRUCTION * self.instructions

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.instructions + other.instructions,
            self.code_bytes + other.code_bytes,
            self.cycles + other.cycles,
        )


class Costs(NamedTuple):
    """A kernel's, with the DSP instructions and without. Their factors are fitted to counts in QEMU."""

    dsp: Cost
    portable: Cost


@dataclass(frozen=True)
class Reach:
    """Output row y reads the input rows from y * stride - above to y * stride + below."""

    stride: int = 1
    above: int = 0
    below: int = 0

    def rows(self, first: int, end: int, height: int) -> range:
        """The rows of an input of this height that these output rows read: at least one."""
        start = min(max(first * self.stride - self.above, 0), height - 1)
        return range(start, min(max((end - 1) * self.stride + self.below, start) + 1, height))


@dataclass(frozen=True)
class Helium:
    """What a core with Helium calls in place of a kernel. It keeps to that kernel's leads and scratch."""

    function: str
    """The kernel's own, with its own fields, if only the cost differs."""
    fields: dict[str, Any]
    cost: Cost
    uses_scratch: bool = False


@dataclass(frozen=True, eq=False)
class Kernel:
    operator: Operator
    function: str
    """Defined in kernels/<function>.h. It takes a `struct <function>`, the inputs and the output; then
    the scratch, if it has any; then a range of output rows, if it has a `height`."""
    fields: dict[str, Any]
    """The struct's members: integers, dataclasses, tuples, constant arrays, Records and a Routine."""
    inputs: tuple[Tensor, ...]
    dsp: Cost
    portable: Cost
    macs: int = 0
    lead: int | None = None
    """The output may overlap an input that is no longer needed if it starts this many bytes below it."""
    scratch_bytes: int = 0
    scratch_lead: int | None = None
    """As `lead`, for the scratch."""
    margins: tuple[int, int] = (0, 0)
    """Bytes just before and after its input that the kernel fills with padding."""
    height: int | None = None
    reach: Reach | None = None
    """Given if it can run a few rows at a time. Its inputs and output then start at the first of those."""
    tile_pixels: int = 1
    """It makes pixels this many at a time, and no fewer."""
    broadcast: tuple[Tensor, ...] = ()
    """Inputs that are read again and again, which the output therefore never overlaps."""
    weight_bits: int = 0
    """As its weights are stored. 0 if it has none."""
    helium: Helium | None = None

    @property
    def output(self) -> Tensor:
        return self.operator.output

    @property
    def with_helium(self) -> "Kernel":
        """As a core with Helium runs it. Its cost there is `dsp`."""
        if (own := self.helium) is None:
            return self
        scratch_bytes = self.scratch_bytes * own.uses_scratch
        return replace(
            self, function=own.function, fields=own.fields, dsp=own.cost, scratch_bytes=scratch_bytes
        )

    @property
    def routines(self) -> list[Routine]:
        return [value for value in self.fields.values() if isinstance(value, Routine)]

    @property
    def constant_bytes(self) -> int:
        constants = [*self.fields.values(), *(tensor.data for tensor in self.inputs)]
        return sum(value.nbytes for value in constants if isinstance(value, np.ndarray | Records))
