"""Finds in a file's name whose it is, by `data.group` or where the names plainly say."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from pipeline.data.entry import Entry, few, split_named
from stm32_export.errors import Error

Whose = Callable[[str], str]  # from a file's name to its person, or ""

_NUMBERED = (
    re.compile(r"(?:^|/)([^/_]+)_nohash_"),  # Speech Commands
    re.compile(
        r"(?<![a-z])((?:user|subj?|subject|person|speaker|spk|participant|wearer|volunteer|actor)[ _-]?\d+)"
    ),
    re.compile(r"(?:^|[/_ -])([psu]\d{1,3})[/_ -]"),
)
_NUMBERED_LAST = re.compile(r"[_ -]([psu]\d{1,3})\.")  # after a name, as in anna_s2.wav, it is a session
_PLACE = re.compile(
    r"kitchen|office|car|street|garage|hall|lab|home|park|garden|living|.*room|(in|out)side"
    r"|hand|pocket|wrist|waist|ankle|chest|arm|bag"
)
# What files are named for, other than people.
_NO_NAME = re.compile(
    r"rec(ord(ing)?)?|take|trial|run|rep|session|sample|clip|part|seg(ment)?|chunk|file|data|log|copy|new|old"
    r"|audio|sound|voice|mic|track|im(g|age)s?|photo|pic(ture)?|frame|dscn?|pxl|cam|download|screenshot"
    r"|jpe?g|png|wav|aug(mented)?|orig(inal)?|left|right|front|back|side|top|near|far|fast|slow"
    r"|normal|low|high|mid|medium|loud|quiet|soft|clean|noisy|long|short|day|night|(in|out)doors?|light|dark"
    r"|acc(el(erometer)?)?|gyro?(scope)?|mag(netometer)?|one|two|three|four|five|first|second|third"
)
_MOST = 0.9  # of the files


def by_pattern(pattern: str) -> Whose:
    """What `data.group` finds in a file's name, or in its whole path if the pattern has a slash."""
    whole = "/" in pattern.replace("[^/", "")

    def whose(name: str) -> str:
        match = re.search(pattern, name if whole else posixpath.basename(name))
        return " ".join(filter(None, match.groups() or [match[0]])) if match else ""

    return whose


def called_people(entries: list[Entry]) -> Whose | None:
    """For names that leave no doubt, as user07_walk.csv does and s07_walk.csv does not."""
    return _numbered(entries, _NUMBERED[:-1])


def plainly_named(entries: list[Entry], fewest: int) -> Whose | None:
    """For user07_walk.csv; or for anna_03.wav, if `fewest` such names each recur in several classes."""
    return _numbered(entries, _NUMBERED) or _named(entries, fewest) or _numbered(entries, [_NUMBERED_LAST])


def _numbered(entries: list[Entry], patterns: Sequence[re.Pattern[str]]) -> Whose | None:
    for pattern in patterns:

        def numbered(name: str, pattern: re.Pattern[str] = pattern) -> str:
            return match[1] if (match := pattern.search(name.lower())) else ""

        labels = _labels_of(entries, numbered)
        matched = sum(bool(numbered(entry.name)) for entry in entries)
        are_classes = sum(map(len, labels.values())) == len(set().union(*labels.values()))
        if len(labels) > 1 and matched > len(entries) / 2 and not are_classes:
            return numbered
    return None


def _named(entries: list[Entry], fewest: int) -> Whose | None:
    tally = Counter(word for entry in entries for word in set(_words(entry.name)))
    common = {word for word, count in tally.items() if count > _MOST * len(entries)}
    others = common | {word for label in {e.label for e in entries} for word in _words(label)}

    def word(place: int, name: str) -> str:
        words = [word for word in _words(posixpath.splitext(name)[0]) if word not in others]
        return "".join(words[place : place + 1])

    def recurring(whose: Whose) -> set[str]:
        people = {person for person, labels in _labels_of(entries, whose).items() if len(labels) > 1}
        return people if sum(whose(e.name) in people for e in entries) >= _MOST * len(entries) else set()

    first, second = partial(word, 0), partial(word, 1)
    if len(people := recurring(first)) < fewest:
        return None
    pairs = {(first(entry.name), second(entry.name)) for entry in entries}
    rivals = recurring(second)
    if not fewest <= len(rivals) <= len(pairs) / 2 or _are_places(rivals):
        return first
    if _are_places(people):  # as in kitchen_anna_01.wav
        return second
    if len(people) < len(rivals):
        raise Error(
            f"By the files' names, the people could be {few(sorted(people))}, or else {few(sorted(rivals))}. "
            "Set data.group to a regular expression that finds them, or to none."
        )
    return first


def _are_places(words: set[str]) -> bool:
    return sum(bool(_PLACE.fullmatch(word)) for word in words) >= len(words) / 2


def _words(name: str) -> list[str]:
    """Those that could be a person's name or id, from the file's own name outwards."""
    parts = reversed(name.lower().split("/"))
    words = [word for part in parts for word in re.findall(r"(?=\d*[a-f])[\da-f]{8,}|[^\W\d_]{2,}", part)]
    return [word for word in words if not (_NO_NAME.fullmatch(word) or split_named(word))]


def _labels_of(entries: list[Entry], whose: Whose) -> dict[str, set[str]]:
    labels = defaultdict(set)
    for entry in entries:
        if person := whose(entry.name):
            labels[person].add(entry.label)
    return labels
