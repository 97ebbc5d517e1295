"""Turns each variable that is a delay line into a ring, so that a step writes only its new values.

A streaming layer reads its variable, joins the new values on, and assigns the newest back. Number the
variable's bytes from 0 and the new ones after them: whatever is sliced, split or reshaped from those is then
a pattern of those numbers in the one ring, where most kernels can read it as it lies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from stm32_export.codegen.graph import Graph, Operator, Tensor
from stm32_export.codegen.operators.rings import filters_along_rows
from stm32_export.codegen.operators.table import RULES, operands
from stm32_export.codegen.packing import WORD, round_up
from stm32_export.codegen.state import Place, Ring


def turn_delay_lines(graph: Graph) -> Graph:
    assigns = [operator for operator in graph.operators if operator.kind == "ASSIGN_VARIABLE"]
    for variable in [assign.output for assign in assigns]:
        if line := _trace(graph, variable):
            rewritten = _Rewriter(graph, line, mirrored=True)
            graph = (rewritten if rewritten.needs_mirror else _Rewriter(graph, line, mirrored=False)).graph
    return graph


@dataclass(frozen=True)
class _Line:
    variable: Tensor
    join: Operator
    """The CONCATENATION whose last input is new."""
    makers: dict[Tensor, Operator]
    """Of every tensor that holds nothing but the line's values, and of the variable as it is assigned."""
    numbers: dict[Tensor, np.ndarray]
    """Which of the line's bytes each of them holds, in its own shape."""


def _trace(graph: Graph, variable: Tensor) -> _Line | None:
    """None unless the variable gets what it held, less its oldest values and with new ones after them."""
    assert variable.place
    size = variable.place.ring.nbytes
    assigns = [operator for operator in graph.operators if operator.output.place == variable.place]
    join = _joining(graph, assigns[0])
    if len(assigns) > 1 or join is None:
        return None
    step, held = join.inputs[1].size, np.arange(size)
    makers: dict[Tensor, Operator] = {}
    numbers: dict[Tensor, np.ndarray] = {}
    for operator in graph.operators:
        sources, pick = operands(operator), RULES[operator.kind].pick
        if operator.kind == "READ_VARIABLE" and sources[0].place == variable.place:
            values = held
        elif operator is join and sources[0] in numbers and sources[1] not in numbers:
            new = np.arange(size, size + step).reshape(sources[1].shape)
            RULES[join.kind].lower(join)  # its obstacles, and those below, must still be named
            values = np.concatenate([numbers[sources[0]], new], join.options.axis)
        elif operator in assigns and sources[0] in numbers:
            values = held = numbers[sources[0]].ravel()
        elif pick and sources[0] in numbers:
            RULES[operator.kind].lower(operator)
            values = pick(operator, numbers[sources[0]])
        elif join.output not in numbers and any(source in numbers for source in sources):
            return None  # it is needed before there are new values to put in the ring
        else:
            continue
        if values.size != operator.output.size or (operator is join and not _is_unbroken(values)):
            return None
        makers[operator.output], numbers[operator.output] = operator, values.reshape(operator.output.shape)
    return _Line(variable, join, makers, numbers) if np.array_equal(held, np.arange(size) + step) else None


def _joining(graph: Graph, assign: Operator) -> Operator | None:
    """The CONCATENATION of two from which the assigned values are picked."""
    makers = {operator.output: operator for operator in graph.operators}
    maker = makers.get(assign.inputs[0])
    while maker and RULES[maker.kind].pick:
        maker = makers.get(operands(maker)[0])
    return maker if maker and maker.kind == "CONCATENATION" and len(maker.inputs) == 2 else None


class _Rewriter:
    """The graph with one line as a ring. Each reader gets its values in the cheapest way that suits it."""

    def __init__(self, graph: Graph, line: _Line, mirrored: bool) -> None:
        assert line.variable.place
        self._line, self._copied, self.needs_mirror = line, set[Tensor](), False
        others = [operator for operator in graph.operators if operator.output not in line.makers]
        read = {*graph.outputs, *(tensor for operator in others for tensor in operator.inputs)}
        initial, step = line.variable.place.ring.initial, line.join.inputs[1].size
        oldest = min((line.numbers[tensor].min() for tensor in self._spans(read)), default=initial.size)
        size = round_up(initial.size + step - int(oldest), step)
        # The first step overwrites the first slot, and so the ring ends as the variable does.
        self._ring = Ring(np.pad(initial, (size, 0), "edge")[-size:], step, mirrored)
        self._oldest = initial.size + step - size

        self._operators: list[Operator] = []
        for operator in graph.operators:
            if operator is line.join:
                slot = replace(
                    operator.inputs[1], name=line.variable.name, data=None, place=Place(self._ring)
                )
                self._operators.append(Operator("ASSIGN_VARIABLE", operator.inputs[1:], slot, None))
            elif operator.output not in line.makers:
                self._add(operator)
        for output in graph.outputs:
            self._copy(output)
        self.graph = replace(graph, operators=tuple(self._operators))

    def _spans(self, tensors: set[Tensor]) -> Iterator[Tensor]:
        """Those that are the line's, or for one in pieces, the unbroken one that it is picked from."""
        for tensor in tensors & self._line.numbers.keys():
            while not _is_unbroken(self._line.numbers[tensor]):
                tensor = operands(self._line.makers[tensor])[0]
            yield tensor

    def _add(self, operator: Operator) -> None:
        inputs = tuple(self._given(tensor, operator) for tensor in operator.inputs)
        self._operators.append(operator if inputs == operator.inputs else replace(operator, inputs=inputs))

    def _given(self, tensor: Tensor, reader: Operator) -> Tensor:
        if (numbers := self._line.numbers.get(tensor)) is None:
            return tensor
        start, kernel = int(numbers.flat[0]) - self._oldest, RULES[reader.kind].lower(reader)
        if filters_along_rows(reader) and (pitch := self._pitch(numbers)):
            return replace(tensor, place=Place(self._ring, start, pitch))
        aligned = start % WORD == self._ring.slot_bytes % WORD == 0
        # A kernel with margins writes its padding around its input.
        if _is_unbroken(numbers) and aligned and kernel and not any(kernel.margins):
            self.needs_mirror = True
            return replace(tensor, place=Place(self._ring, start, unbroken=True))
        self._copy(tensor)
        return tensor

    def _pitch(self, numbers: np.ndarray) -> int:
        """From row to row, if they are unbroken, lie evenly apart and never cross the ring's end. Or 0."""
        rows = numbers.reshape(-1, numbers.shape[-1]) - self._oldest
        pitch = int(rows[1, 0] - rows[0, 0]) if len(rows) > 1 else rows.shape[1]
        even = pitch > 0 and _is_unbroken(rows[0]) and (np.diff(rows, axis=0) == pitch).all()
        slots = rows[:, [0, -1]] // self._ring.slot_bytes
        return pitch if even and (slots[:, 0] == slots[:, 1]).all() else 0

    def _copy(self, tensor: Tensor) -> None:
        """Has it made in the arena, if it is the line's and is not there yet."""
        if (numbers := self._line.numbers.get(tensor)) is None or tensor in self._copied:
            return
        self._copied.add(tensor)
        if _is_unbroken(numbers):
            stretch = replace(tensor, place=Place(self._ring, int(numbers.flat[0]) - self._oldest))
            self._operators.append(Operator("READ_VARIABLE", (stretch,), tensor, None))
        else:
            self._add(self._line.makers[tensor])


def _is_unbroken(numbers: np.ndarray) -> bool:
    return bool((np.diff(numbers.ravel()) == 1).all())
