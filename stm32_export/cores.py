"""What differs between the Cortex-M cores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Qemu:
    """The MPS2 or MPS3 machine on which QEMU runs a core's code."""

    machine: str
    counter_mhz: int = 25
    counters_address: int = 0x4002_8000
    ram_address: int = 0x2000_0000
    flash_address: int = 0
    vectors_address: int | None = None
    """Where the core looks for its vectors at reset, if that is not the start of flash."""


@dataclass(frozen=True)
class Core:
    title: str
    zig_cpu: str
    gcc_cpu: str
    has_dsp: bool
    allows_unaligned: bool
    # Assumed, not measured: loads and taken branches cost more than a cycle, and the M7 issues two at once.
    cycles_an_instruction: float
    qemu: Qemu
    has_helium: bool = False
    stand_in: str = ""  # the core that QEMU runs its code on, if that is another

    def cycles(self, instructions: float, modelled_cycles: float | None = None) -> int:
        """An estimate. If they are known, it scales the cycles of the M4 or the M55, whose code it runs."""
        if modelled_cycles is None or not self.has_dsp:
            return round(instructions * self.cycles_an_instruction)
        modelled = CORES["m55" if self.has_helium else "m4"]
        return round(modelled_cycles * self.cycles_an_instruction / modelled.cycles_an_instruction)


_AN547 = Qemu("mps3-an547", 20, 0x4930_2000, 0x2100_0000, 0x2800_0000, vectors_address=0)

CORES = {
    # QEMU has no Cortex-M0+ with enough memory. An M3 runs its code, and can fault on unaligned access too.
    "m0plus": Core(
        "Cortex-M0+",
        "cortex_m0plus",
        "cortex-m0plus",
        False,
        False,
        1.5,
        Qemu("mps2-an385"),
        stand_in="Cortex-M3",
    ),
    "m4": Core("Cortex-M4", "cortex_m4", "cortex-m4", True, True, 1.5, Qemu("mps2-an386")),
    "m7": Core("Cortex-M7", "cortex_m7", "cortex-m7", True, True, 1.0, Qemu("mps2-an500")),
    "m33": Core(
        "Cortex-M33",
        "cortex_m33+dsp",
        "cortex-m33",
        True,
        True,
        1.3,
        Qemu("mps2-an505", 20, 0x5030_2000, 0x3800_0000, 0x1000_0000),
    ),
    "m55": Core("Cortex-M55", "cortex_m55+mve", "cortex-m55", True, True, 1.3, _AN547, has_helium=True),
    # GCC 12.2 and QEMU know no Cortex-M85. It runs the M55's code.
    "m85": Core(
        "Cortex-M85",
        "cortex_m55+mve",
        "cortex-m55",
        True,
        True,
        1.1,
        _AN547,
        has_helium=True,
        stand_in="Cortex-M55",
    ),
}
