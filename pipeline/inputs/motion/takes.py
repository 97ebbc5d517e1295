"""Tells from their names which files are the sensors of one recording, and which only lie beside those."""

import posixpath
import re
from collections import Counter, defaultdict

from pipeline.data.entry import Entry, split_named
from pipeline.data.renaming import Renaming

# ST's datalogs begin a sensor's name with its part number.
_PART = r"(?:(?:a?is|iis|ism|lis|lsm|lps|ilps|hts|stts|imp|mp|asm|h3lis|sths)\d[a-z\d]*_)?"
_MOTION = (
    r"(?:(?:linear|total)[ _]?)?acc(?:el(?:erometer|eration)?)?|gyro?(?:scope)?|mag(?:n|netometer)?"
    r"|gravity|orientation"
)
_SLOW = r"temp(?:erature)?|press(?:ure)?|hum(?:idity)?|barometer|mic|mlc|location|light|proximity"
_SENSOR, _OTHER_SENSOR = (
    re.compile(rf"(?<![a-z]){_PART}(?:{words})(?:uncalibrated)?(?![a-z])", re.IGNORECASE)
    for words in (_MOTION, _SLOW)
)
_MOST_SENSORS = 8
_APPS_NOTES = re.compile(r"(.*/)?(meta/(device|time)|metadata|annotation)\.csv", re.IGNORECASE)


def sensor_of(name: str) -> str:
    """`Gyroscope` of 0304_Gyroscope.csv, `lis2dw12_acc` of lis2dw12_acc.csv, and else nothing."""
    return (_SENSOR.findall(posixpath.basename(name)) or [""])[-1]


def take_of(name: str) -> str:
    """Equal for the files in one folder whose names differ only in their sensor."""
    return _without(sensor_of(name), name)


def take_names(names: list[str]) -> dict[str, str]:
    """For each file that is one of several sensors', what else its name says: `walk_1` of walk_1_acc.csv."""
    takes = {name: take_of(name) for name in names}
    sizes = Counter(takes.values())
    stems = {
        name: posixpath.splitext(posixpath.basename(take))[0]
        for name, take in takes.items()
        if sizes[take] > 1
    }
    return {name: re.sub(r"^\*[ _-]*|[ _-]*\*", "", stem) for name, stem in stems.items()}


def beside_sensors(names: list[str]) -> set[str]:
    """The notes of Phyphox and Sensor Logger, and the sensors of a take that are not of motion."""
    takes = {take_of(name) for name in names if sensor_of(name)}
    apps = {posixpath.dirname(name) for name in names if posixpath.basename(name) == "Metadata.csv"}
    apps &= set(map(posixpath.dirname, takes))

    def is_beside(name: str) -> bool:
        others = _OTHER_SENSOR.findall(posixpath.basename(name))
        return posixpath.dirname(name) in apps or any(_without(other, name) in takes for other in others)

    tables = [name for name in names if name.lower().endswith((".csv", ".tsv")) and not sensor_of(name)]
    return {name for name in tables if is_beside(name) or ("meta/" in name and is_notes(name))}


def is_notes(name: str) -> bool:
    return bool(_APPS_NOTES.fullmatch(name))


def _without(sensor: str, name: str) -> str:
    return "*".join(name.rsplit(sensor, 1)) if sensor else name


def take_folders(entries: list[Entry], renaming: Renaming) -> dict[str, str]:
    """The folder of each file that shares one with others of its take, whatever their names say.

    Such folders have the same few files as their neighbours, or are three or more in a class's folder.
    """
    files: dict[str, set[str]] = defaultdict(set)
    in_class = set()
    for name, label, *_ in entries:
        *above, folder, file = ["", *name.split("/")]
        of_class = {one for one in (*above, folder) if label and label in (one, renaming.class_of(one))}
        if folder and folder not in of_class and not split_named(folder):
            files[posixpath.dirname(name)].add(posixpath.basename(take_of(file)))
            in_class |= {posixpath.dirname(name)} if of_class else set()
    siblings = Counter(map(posixpath.dirname, files))
    alike = Counter((posixpath.dirname(folder), frozenset(names)) for folder, names in files.items())
    takes = {
        folder
        for folder, names in files.items()
        if len(names) > 1
        if (len(names) <= _MOST_SENSORS and alike[posixpath.dirname(folder), frozenset(names)] > 1)
        or (folder in in_class and siblings[posixpath.dirname(folder)] >= 3)
    }
    return {
        entry.name: f"{folder}/" for entry in entries if (folder := posixpath.dirname(entry.name)) in takes
    }
