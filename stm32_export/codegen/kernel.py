"""What lowering makes of an operator: a C kernel with its constants, its needs in RAM and its cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stm32_export.codegen.graph import Operator, Tensor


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


@dataclass(frozen=True)
class Reach:
    """Output row y reads the input rows from y * stride - above to y * stride + below."""

    stride: int = 1
    above: int = 0
    below: int = 0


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
    """Given if it can run a few rows at a time."""
    broadcast: tuple[Tensor, ...] = ()
    """Inputs that are read again and again, which the output therefore never overlaps."""

    @property
    def output(self) -> Tensor:
        return self.operator.output

    @property
    def routines(self) -> list[Routine]:
        return [value for value in self.fields.values() if isinstance(value, Routine)]

    @property
    def constant_bytes(self) -> int:
        constants = [*self.fields.values(), *(tensor.data for tensor in self.inputs)]
        return sum(value.nbytes for value in constants if isinstance(value, np.ndarray | Records))
