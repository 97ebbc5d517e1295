"""What a log's headings mean: a column's name, its unit, and its role."""

import math
import re
from typing import Literal, NamedTuple

Role = Literal["time", "label", "source", "counter", "value"]

_G = 9.80665
# A unit's spellings, and how many of the quantity's first unit it is.
_QUANTITIES: dict[str, dict[str, float]] = {
    "acceleration": {"m/s2 ms2 ms-2 m/s/s mps2": 1, "g": _G, "mg": _G / 1000},
    "rotation": {"dps deg/s °/s deg/sec": 1, "mdps": 1e-3, "rad/s rads rad/sec": 180 / math.pi},
    "magnetic field": {"ut": 1, "nt": 1e-3, "gauss": 100, "mgauss": 0.1},
    "pressure": {"pa": 1, "hpa mbar": 100, "kpa": 1000},
    "voltage": {"v": 1, "mv": 1e-3},
    "time": {
        "s sec seconds": 1,
        "ms msec millis milliseconds": 1e-3,
        "us usec micros microseconds": 1e-6,
        "ns nanos nanoseconds": 1e-9,
    },
}
_UNITS = {
    spelling: (quantity, size)
    for quantity, units in _QUANTITIES.items()
    for spellings, size in units.items()
    for spelling in spellings.split()
}
_BRACKETED = re.compile(r"(.*?)\s*[\[(]([^\[(]*)[\])]")
_SUFFIXED = re.compile(r"(.*[^_ ])[_ ]+([^_ ]+)")
_ROLES: dict[Role, str] = {
    "time": r".*(time|stamp|elapsed|epoch|zeit).*|t|ts|date|temps|tiempo|ticks?",
    "label": r".*label.*|(class|activity|gesture|movement|action|category|target|state|condition)(name|id)?",
    "source": r"(user|subject|person|participant|wearer|machine|device|session|recording|trial)(id)?",
    "counter": r"index|idx|id|n|no|row|sample|sample(no|number|index)|.*counter|seq|sequence|unnamed0",
}


class Column(NamedTuple):
    name: str  # empty in a log with no header
    unit: str = ""

    @property
    def key(self) -> str:
        """The same for `Acc X` and `acc_x`."""
        return re.sub(r"[\W_]", "", self.name.casefold())

    @property
    def role(self) -> Role:
        if _quantity(self.unit)[0] == "time":
            return "time"
        if self.key == "t" and self.unit:  # a temperature
            return "value"
        return next((role for role, names in _ROLES.items() if re.fullmatch(names, self.key)), "value")


def column_headed(heading: str) -> Column:
    """`acc_x[mg]`, `Acc X (m/s^2)`, `time_ms`, `seconds_elapsed` or `millis`."""
    if match := _BRACKETED.fullmatch(heading):
        return Column(match[1], match[2].strip())
    match = _SUFFIXED.fullmatch(heading)
    # One letter is too little to go by: color_g, phase_v and sensor_s are in no unit.
    if (
        match
        and is_unit(match[2])
        and (len(match[2]) > 1 or re.match("acc|a_?[xyz]|time|t$", match[1], re.I))
    ):
        return Column(match[1], match[2])
    first = re.split("[_ ]", heading)[0]
    return Column(heading, first if len(first) > 1 and _quantity(first)[0] == "time" else "")


def is_unit(text: str) -> bool:
    return _spelling(text) in _UNITS


def factor(unit: str, wanted: str) -> float | None:
    """What turns a value in `unit` into one in `wanted`, or None if nothing that we know does."""
    (quantity, size), (other, wanted_size) = _quantity(unit), _quantity(wanted)
    return size / wanted_size if quantity == other else None


def _quantity(unit: str) -> tuple[str, float]:
    return _UNITS.get(_spelling(unit), (f"what {_spelling(unit)} measures", 1))


def _spelling(unit: str) -> str:
    if unit == "mG":  # milligauss, as ST writes it
        return "mgauss"
    return re.sub(r"[\s^*]", "", unit.lower()).replace("²", "2").replace("µ", "u").replace("μ", "u")
