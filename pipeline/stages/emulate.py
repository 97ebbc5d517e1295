"""The model on the board's core in QEMU: its bytes checked, its instructions counted, its stack measured."""

from pipeline.results.emulate import Emulated, LayerCount
from pipeline.results.export_c import ExportedC
from pipeline.results.firmware import Linked
from pipeline.results.table import print_table
from pipeline.runs.job import Job
from pipeline.stages.firmware import samples_to_run
from pipeline.tasks.table import task_of
from stm32_export.boards import KIB, Board
from stm32_export.cores import CORES
from stm32_export.errors import Error
from stm32_export.firmware.emulator import emulate, emulated_board
from stm32_export.firmware.host import run_on_host
from stm32_export.firmware.verdict import boot, runs_on_stm32f405
from stm32_export.fit import kib

_SAMPLES = 20
_HARNESS_BYTES = 160 * KIB  # its stack and its records


def run(job: Job) -> Emulated:
    linked, c_dir = job.results(Linked), job.results(ExportedC).folder
    board = linked.board
    machine, front_end = emulated_board(board.core), task_of(job.plan).front_end(job)
    inputs = samples_to_run(job, _SAMPLES)
    if max(linked.flash_bytes, linked.ram_bytes + inputs[0].nbytes) + _HARNESS_BYTES > machine.ram_kib * KIB:
        raise Error("The model and one sample are too large for QEMU's 4 MiB of flash and of RAM.")

    emulation = emulate(
        c_dir, inputs, board.core, linked.compiler, by_layer=True, cycles=True, front_end=front_end
    )
    # No mistake of the user's can cause these two, so they are not an Error.
    if wrong := (emulation.outputs != run_on_host(c_dir, inputs, front_end=front_end)).any(axis=1).sum():
        raise RuntimeError(f"On {wrong} of {len(inputs)} samples the emulated bytes differ from the host's.")
    self_test = None
    if linked.self_test and runs_on_stm32f405(board):
        self_test = boot(linked.bin_file, board).status
        if self_test != "passed":
            raise RuntimeError(f"The self-test ended with '{self_test}' on the emulated STM32F405.")

    layers = [
        LayerCount(name=layer.name, operator=layer.operator, macs=layer.macs, instructions=count)
        for layer, count in zip(job.results(ExportedC).layers, emulation.layer_instructions, strict=True)
    ]
    beside_layers = emulation.instructions - sum(emulation.layer_instructions)
    cycles = CORES[board.core].cycles(emulation.instructions, emulation.modelled_cycles)
    results = Emulated(
        board=board.name,
        core=board.core,
        machine=machine.name,
        compiler=linked.compiler,
        images=len(inputs),
        instructions=emulation.instructions,
        front_end_instructions=beside_layers if front_end.takes_raw_samples else 0,
        cycles=cycles,
        stack_bytes=emulation.stack_bytes,
        ram_bytes=linked.ram_bytes - linked.stack_bytes + emulation.stack_bytes,
        flash_bytes=emulation.flash_bytes,
        estimated_ms=board.milliseconds(cycles),
        layers=layers,
        self_test=self_test,
    )
    _print(results, board)
    if emulation.stack_bytes > linked.stack_bytes:
        print(f"The verdict on fit counted only {kib(linked.stack_bytes)} of stack: allow for the rest.")
    return results


def _print(results: Emulated, board: Board) -> None:
    rows = [("Layer", "Operator", "MACs", "Instructions", "Share")]
    for index, layer in enumerate(results.layers):
        count = layer.instructions
        share = count / results.instructions
        rows.append((str(index), layer.operator, f"{layer.macs:,}", f"{count:,}", f"{share:.1%}"))
    if count := results.front_end_instructions:
        rows.append(("", "front end", "", f"{count:,}", f"{count / results.instructions:.1%}"))
    print_table(rows)
    core = CORES[board.core]
    emulated = f"{core.stand_in} that runs the {core.title}'s code" if core.stand_in else core.title
    print(f"On an emulated {emulated}, all {results.images} samples gave the host's bytes.")
    if results.self_test:
        print("firmware.bin itself passed its self-test on an emulated STM32F405.")
    stack, milliseconds = kib(results.stack_bytes), results.estimated_ms
    print(f"One sample takes {results.instructions:,} instructions and {stack} of stack.")
    print(
        f"Estimated, not measured: {results.cycles:,} cycles, "
        f"which is {milliseconds:,.1f} ms on the {board.name} at {board.mhz:g} MHz."
    )
