"""What a log's headings mean: a column's name, its unit, and its role."""

import math
import re
from functools import lru_cache
from typing import Literal, NamedTuple

from pipeline.data.rows import escaped
from pipeline.data.tables import GROUPS

Role = Literal["time", "clock", "counter", "label", "source", "split", "value", "text", "empty", "other"]

_G = 9.80665
# A unit's spellings, and how many of the quantity's first unit it is.
_QUANTITIES: dict[str, dict[str, float]] = {
    "acceleration": {"m/s2 ms2 ms-2 m/s/s mps2": 1, "g": _G, "mg": _G / 1000},
    "rotation": {"dps deg/s °/s deg/sec": 1, "mdps": 1e-3, "rad/s rads rad/sec": 180 / math.pi},
    "magnetic field": {"ut": 1, "nt": 1e-3, "gauss": 100, "mgauss": 0.1},
    "pressure": {"pa": 1, "hpa mbar": 100, "kpa": 1000},
    "voltage": {"v": 1, "mv": 1e-3},
    "time": {
        "d days": 86400,
        "h hr hours": 3600,
        "min mins minutes": 60,
        "s sec secs seconds": 1,
        "ms msec msecs millis milliseconds": 1e-3,
        "us usec usecs micros microseconds": 1e-6,
        "ns nsec nanos nanoseconds": 1e-9,
    },
}
_UNITS = {
    spelling: (quantity, size)
    for quantity, units in _QUANTITIES.items()
    for spellings, size in units.items()
    for spelling in spellings.split()
}
_PUNCTUATION = re.compile(r"[\W_]")
_BRACKETED = re.compile(r"(.*?)\s*[\[(]([^\[(]*)[\])]")
_SUFFIXED = re.compile(r"(.*[^_ ])[_ ]+([^_ ]+)")
_ROLES: dict[Role, str] = {
    "label": r".*label.*|(class|activity|gesture|movement|action|category|target|state|condition)(name|id)?",
    "source": "|".join(GROUPS),
    "counter": r"index|idx|id|n|no|row|sample|sample(no|number|index)|.*counter|seq|sequence",
    "other": r"unnamed\d+|rawdata|dt|delta(t|time)?",
    "time": r".*(time|stamp|elapsed|epoch|zeit).*|t|ts|date|temps|tiempo|ticks?|clock"
    r"|millis|micros|sec(ond)?s",
}


class Column(NamedTuple):
    name: str  # empty in a log with no header
    unit: str = ""

    @staticmethod
    def of(name: str, unit: str = "") -> "Column":
        """Fit to be printed, whatever a file holds."""
        return Column(escaped(name), escaped(unit))

    @property
    def key(self) -> str:
        """The same for `Acc X` and `acc_x`."""
        return _PUNCTUATION.sub("", self.name.casefold())

    def could_be(self, other: "Column") -> bool:
        """`t_ms` is not `T [°C]`."""
        units = not (self.unit and other.unit) or factor(self.unit, other.unit)
        return bool(self.name and self.key == other.key and units)

    @property
    def role(self) -> Role:
        """What the heading suggests."""
        return _role(self.key, self.unit)


@lru_cache(maxsize=1024)
def column_headed(heading: str) -> Column:
    """`acc_x[mg]`, `Acc X (m/s^2)`, `time_ms`, `seconds_elapsed` or `millis`."""
    heading = escaped(heading)
    if match := _BRACKETED.fullmatch(heading):
        return Column(match[1], match[2].strip())
    match = _SUFFIXED.fullmatch(heading)
    # One letter is too little to go by: color_g, phase_v and sensor_s are in no unit.
    if (
        match
        and is_unit(match[2])
        and (match[2].lower() != "min" or re.match("time|t$", match[1], re.I))  # x_min is no time
        and (len(match[2]) > 1 or re.match("acc|a_?[xyz]|time|t$", match[1], re.I))
    ):
        return Column(match[1], match[2])
    first = re.split("[_ ]", heading)[0]
    return Column(
        heading,
        first
        if len(first) > 1 and first.lower() not in ("min", "hr") and _quantity(first)[0] == "time"
        else "",
    )


def is_unit(text: str) -> bool:
    return _spelling(text) in _UNITS


def factor(unit: str, wanted: str) -> float | None:
    """What turns a value in `unit` into one in `wanted`, or None if nothing that we know does."""
    (quantity, size), (other, wanted_size) = _quantity(unit), _quantity(wanted)
    return size / wanted_size if quantity == other else None


@lru_cache(maxsize=1024)
def _role(key: str, unit: str) -> Role:
    if key == "t" and unit and not factor(unit, "s"):  # a temperature
        return "value"
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, key)), "value")


def _quantity(unit: str) -> tuple[str, float]:
    if unit.startswith("-") and unit != "-":  # along an axis that points the other way
        quantity, size = _quantity(unit[1:])
        return quantity, -size
    return _UNITS.get(_spelling(unit), (f"what {_spelling(unit)} measures", 1))


def _spelling(unit: str) -> str:
    if unit == "mG":  # milligauss, as ST writes it
        return "mgauss"
    return re.sub(r"[\s^*]", "", unit.lower()).replace("²", "2").replace("µ", "u").replace("μ", "u")
