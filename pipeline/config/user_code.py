"""Loading what a config names as `file.py:name`."""

import inspect
import runpy
from collections.abc import Callable
from typing import Any

from pipeline.config.base import CodeRef
from stm32_export.errors import Error, did_you_mean


def load_code(code: CodeRef) -> Callable[..., Any]:
    """Runs the file afresh, so that an edit counts even in a notebook that has loaded it before."""
    try:
        names = runpy.run_path(str(code.file))
    except Exception as error:
        raise Error(f"{code.file} could not be loaded: {type(error).__name__}: {error}") from error
    callables = {name: value for name, value in names.items() if callable(value)}
    if code.name not in callables:
        raise Error(f"{code.file} defines no '{code.name}'. {did_you_mean(code.name, callables)}")
    return callables[code.name]


def check_arguments(
    function: Callable[..., Any], name: str, arguments: dict[str, Any], given: int = 0
) -> None:
    """Refuses keyword `arguments` that `function` would not take after `given` positional ones."""
    signature = inspect.signature(function)
    valid = [p.name for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    takes_any = len(valid) < len(signature.parameters)
    for argument in arguments:
        if argument not in valid and not takes_any:
            raise Error(f"{name} has no argument '{argument}'. {did_you_mean(argument, valid[given:])}")
    try:
        signature.bind(*[None] * given, **arguments)
    except TypeError as error:
        raise Error(f"{name}{signature} does not fit its call: {error}.") from error
