"""Writes a planned program as C."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stm32_export.c_text import templates_in
from stm32_export.codegen.graph import Tensor
from stm32_export.codegen.helium.overlap import overlapped
from stm32_export.codegen.kernel import Kernel, Reach, Records, Routine
from stm32_export.codegen.lowering import Program
from stm32_export.codegen.memory_plan import MemoryPlan
from stm32_export.codegen.schedule import Chain
from stm32_export.codegen.sliding import Slide

HERE = Path(__file__).parent
LOCAL_INCLUDE = re.compile(r'^#include "(\w+)\.h"\n', re.MULTILINE)
WIDTH = 100


@dataclass(frozen=True)
class _Constant:
    ctype: str
    name: str
    length: int
    values: str


@dataclass(frozen=True)
class _Layer:
    index: int
    kernel: Kernel
    constants: list[_Constant]
    fields: dict[str, str]
    arguments: list[str]
    helium: "_Layer | None" = None


@dataclass(frozen=True)
class _Step:
    """A layer, or a chain of layers with the table of their turns."""

    layers: list[_Layer]
    chain: Chain | None = None
    turns: _Constant | None = None


@dataclass(frozen=True)
class _Reset:
    """Bytes of the state that a reset fills with one value, or copies from a constant."""

    offset: int
    count: int
    value: int
    constant: _Constant | None


def emit(program: Program, plan: MemoryPlan, name: str, slide: Slide | None = None) -> dict[str, str]:
    """The text of each file, by its name."""
    templates = templates_in(
        HERE / "templates", comment=_comment, shape=_shape, assembly=_assembly, overlapped=overlapped
    )
    kernels = [*program.kernels, *(kernel.with_helium for kernel in program.kernels)]
    routines = {routine.key: routine for kernel in kernels for routine in kernel.routines}
    on_helium = {routine.key for kernel in program.kernels for routine in kernel.with_helium.routines}
    symbols = {key: f"{routine.template}_{index}" for index, (key, routine) in enumerate(routines.items())}
    assembly = defaultdict(list)  # by the cores that call it
    for key, routine in routines.items():
        cores = "HAS_DSP" if key in on_helium else "HAS_DSP && !HAS_HELIUM"
        text = templates.get_template(f"{routine.template}.s.j2").render(
            routine.parameters, symbol=symbols[key]
        )
        assembly["HAS_HELIUM" if routine.template.startswith("helium") else cores].append(text)
    chains = plan.chains
    layers = {
        kernel: _layer(index, kernel, chains.get(kernel), program, plan, symbols)
        for index, kernel in enumerate(program.kernels)
    }
    functions = [kernel.function for kernel in kernels]
    functions += ["rows"] * bool(chains) + ["bytes"] * bool(program.stores or slide)
    context = {
        "name": name,
        "NAME": name.upper(),
        "program": program,
        "plan": plan,
        "slide": slide,
        "layers": list(layers.values()),
        "steps": [_step(step, layers) for step in plan.steps],
        "kernels": _kernel_sources(functions),
        "resets": list(_resets(program)),
        "routines": assembly,
    }
    return {
        f"{name}{suffix}": templates.get_template(f"model{suffix}.j2").render(context)
        for suffix in (".h", ".c", "_kernels.h", "_weights.h")
    }


def _resets(program: Program) -> Iterator[_Reset]:
    for store, span in program.stores.items():
        offset = span.start
        for run in store.runs:
            constant = _constant(f"state{offset}_initial", run) if run.min() < run.max() else None
            yield _Reset(offset, run.size, int(run[0]), constant)
            offset += run.size


def _kernel_sources(functions: list[str]) -> list[str]:
    """The kernels' files, each once and after those that it includes."""
    sources: dict[str, str] = {}

    def include(stem: str) -> None:
        if stem not in sources:
            text = (HERE / "kernels" / f"{stem}.h").read_text(encoding="utf-8")
            for needed in LOCAL_INCLUDE.findall(text):
                include(needed)
            sources[stem] = LOCAL_INCLUDE.sub("", text).replace("\n\n\n", "\n\n")

    for function in ("platform", *functions):
        include(function)
    return list(sources.values())


def _step(step: Kernel | Chain, layers: dict[Kernel, _Layer]) -> _Step:
    if isinstance(step, Kernel):
        return _Step([layers[step]])
    turns = [(step.kernels.index(turn.kernel), turn.end - turn.first, turn.dropped) for turn in step.turns]
    values = "".join(
        f"    {', '.join(map(_initializer, turns[i : i + 8]))},\n" for i in range(0, len(turns), 8)
    )
    table = _Constant(f"{np.min_scalar_type(np.max(turns))}_t", "turns", len(turns), values.rstrip())
    return _Step([layers[kernel] for kernel in step.kernels], step, table)


def _layer(
    index: int,
    kernel: Kernel,
    chain: Chain | None,
    program: Program,
    plan: MemoryPlan,
    symbols: dict[str, str],
    helium: bool = False,
) -> _Layer:
    called = kernel.with_helium if helium else kernel
    constants = []
    windows = {maker.output: position for position, maker in enumerate(chain.windows)} if chain else {}

    def expression(label: str, value: Any) -> str:
        if isinstance(value, np.ndarray | Records):
            constants.append(_constant(f"layer{index}_{label}", value))
            return constants[-1].name
        return f"IF_DSP({symbols[value.key]})" if isinstance(value, Routine) else _initializer(value)

    def address(position: int, tensor: Tensor, reach: Reach | None) -> str:
        storage = program.storage(tensor)
        if place := tensor.place:
            start = f"state + {program.stores[place.store].start}"
            start = f"ring_oldest({start}) + {place.start}" if place.unbroken else start
        elif tensor.data is None:
            start = f"arena + {plan.offsets[storage]}"
        else:
            start = expression(f"operand{position}", tensor.data)
        if not (chain and reach):
            return start
        row = "first"
        if reach.stride > 1 or reach.above:
            row += f" * {reach.stride}" * (reach.stride > 1) + f" - {reach.above}" * (reach.above > 0)
            row = f"within({row}, 0, {tensor.rows - 1})"
        if storage in windows:
            row = f"({row} - rows[{windows[storage]}].top)"
        return f"{start} + {row} * {tensor.row_bytes}"

    fields = {label: expression(label, value) for label, value in called.fields.items()}
    arguments = [address(position, tensor, kernel.reach) for position, tensor in enumerate(kernel.inputs)]
    if kernel.function == "concatenate":
        arguments = [f"(const int8_t *const[]){{{', '.join(arguments)}}}"]
    arguments.append(address(0, kernel.output, Reach()))
    if called.scratch_bytes:
        arguments.append(f"arena + {plan.offsets[kernel]}")
    if kernel.height:
        arguments.append("first, end" if chain else f"0, {kernel.height}")
    differs = not helium and kernel.with_helium.function != kernel.function
    other = _layer(index, kernel, chain, program, plan, symbols, helium=True) if differs else None
    return _Layer(index, called, constants, fields, arguments, other)


def _initializer(value: Any) -> str:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        members = [f".{member} = {_initializer(inner)}" for member, inner in value.items()]
        if any(isinstance(inner, dict) for inner in value.values()):
            return "{\n" + "".join(f"    {member},\n" for member in members) + "}"
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "{" + ", ".join(map(_initializer, value)) + "}"
    return str(int(value))


def _constant(name: str, value: np.ndarray | Records) -> _Constant:
    if isinstance(value, Records):
        records = zip(*(member.tolist() for member in value.members), strict=True)
        lines = [_wrapped(_initializer(record) + ",") for record in records]
        return _Constant(value.ctype, name, len(lines), "\n".join(lines))
    values = ", ".join(map(str, value.ravel().tolist())) + ","
    return _Constant(f"{value.dtype}_t", name, value.size, _wrapped(values))


def _wrapped(text: str) -> str:
    """As textwrap.fill, which takes seconds over a large model's weights."""
    return "\n".join(f"    {line}" for line in re.findall(rf"(\S.{{0,{WIDTH - 5}}})(?: |$)", text))


def _comment(text: str) -> str:
    """A name from the file, without any character that could end a comment or continue its line."""
    return textwrap.shorten(re.sub(r"[^A-Za-z0-9_./:-]", " ", text[:80]), 80)


def _shape(tensor: Tensor) -> str:
    return "x".join(map(str, tensor.shape)) or "1"


def _assembly(text: str) -> str:
    """Assembly as C string literals, a line each. Lines that are C comments stay so."""
    lines = filter(None, map(str.strip, text.splitlines()))
    return "".join(
        f"        {line}\n" if line.startswith("/*") else f'        "{line}\\n"\n' for line in lines
    )
