"""The one exception that reaches users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """A user's mistake. The message names the cause and the fix."""


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `name`, or lists them when none is near."""
    names = {known.casefold(): known for known in valid}
    few = len(names) <= 20
    for nearest in get_close_matches(name.casefold(), names, n=1, cutoff=0.5 if few else 0):
        return f"Did you mean '{names[nearest]}'?"
    return f"Choose from: {', '.join(names.values())}."
