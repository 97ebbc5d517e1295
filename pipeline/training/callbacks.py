"""Keras callbacks and plain functions, from the config or from Python, as one `CallbackList`."""

import importlib.util
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from pipeline.backend.callbacks import Keras3Callback, ResumableCallbacks, attach, unwrapped
from pipeline.backend.frameworks import keras
from pipeline.config.base import Call
from pipeline.config.user_code import check_arguments, load_code
from pipeline.training.checkpoint import State
from pipeline.training.history import COLUMNS
from stm32_export.errors import Error, did_you_mean

HOOKS = ("on_train_begin", "on_train_end", "on_epoch_begin", "on_epoch_end", "on_batch_begin", "on_batch_end")
_KERAS_CALLBACKS = {
    name: value
    for name, value in vars(keras.callbacks).items()
    if isinstance(value, type) and issubclass(value, keras.callbacks.Callback)
}


def check_callbacks(calls: Sequence[Call]) -> None:
    """Refuses unknown names and arguments before any work."""
    build_callbacks(calls)


def build_callbacks(calls: Sequence[Call], given: Sequence[Any] = ()) -> list[keras.callbacks.Callback]:
    """The config's `calls`, then the objects `given` in Python."""
    return [*map(_from_config, calls), *map(_as_callback, given)]


def schedules_the_rate(callback: Any) -> bool:
    """Whether it sets every epoch's rate outright, which our warm-up would then multiply."""
    return any(kind.__name__ == "LearningRateScheduler" for kind in type(unwrapped(callback)).__mro__)


class Callbacks(ResumableCallbacks):
    """Shows them the live or the averaged model; either has `optimizer`, `stop_training` and `resolution`."""

    def __init__(
        self,
        callbacks: Sequence[Any],
        live: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        state: State,
        **params: Any,
    ) -> None:
        attach(live, "optimizer", optimizer)
        live.stop_training, live.resolution = state.stopped, state.resolution
        super().__init__(list(callbacks), add_history=True, model=live, **params)
        self._state = state

    def begin(self) -> None:
        self.go_on(self._state.callbacks, resumed=self._state.step > 0)

    def record(self) -> None:
        """Puts what they have decided and counted into the state."""
        self._state.stopped, self._state.resolution = bool(self.model.stop_training), self.resolution
        self._state.callbacks = self.counts()

    @property
    def resolution(self) -> tuple[int, int] | None:
        match self.model.resolution:
            case None:
                return None
            case size if hasattr(size, "__len__") and len(size) == 2 and min(size) >= 1:
                return int(size[0]), int(size[1])
            case size:
                raise Error(
                    f"A callback set model.resolution to {size!r}. Set it to (height, width) or None."
                )

    @contextmanager
    def showing(self, model: keras.Model) -> Iterator[None]:
        live = self.model
        self._show(model)
        yield
        self._show(live)

    def _show(self, model: keras.Model) -> None:
        for shared in ("optimizer", "stop_training", "resolution", "history"):
            attach(model, shared, getattr(self.model, shared))
        self.point_at(model)


def _from_config(call: Call) -> keras.callbacks.Callback:
    if call.code is None and call.name not in _KERAS_CALLBACKS:
        raise Error(
            f"train.callbacks: Keras has no '{call.name}'. {did_you_mean(call.name, _KERAS_CALLBACKS)}"
        )
    if call.name == "TensorBoard" and not importlib.util.find_spec("tensorboard"):
        raise Error(
            "train.callbacks: TensorBoard is an optional extra. Install it with `pip install tensorboard`."
        )
    target = load_code(call.code) if call.code else _KERAS_CALLBACKS[call.name]
    if not isinstance(target, type):
        return _hook(call.name, target, call.arguments)
    check_arguments(target, f"train.callbacks: {call.name}", call.arguments)
    # Keras only warns of this, and goes on without the callback.
    if call.code is None and (monitor := str(call.arguments.get("monitor", "loss"))) not in COLUMNS:
        raise Error(
            f"train.callbacks: {call.name} cannot monitor '{monitor}'. {did_you_mean(monitor, COLUMNS)}"
        )
    try:
        return _as_callback(target(**call.arguments))
    except (TypeError, ValueError) as error:
        raise Error(f"train.callbacks: {call.name}: {error}") from error


def _as_callback(given: Any) -> keras.callbacks.Callback:
    if isinstance(given, keras.callbacks.Callback):
        return given
    if isinstance(given, type):
        raise Error(f"The callback {given.__name__} is a class. Pass an instance: {given.__name__}().")
    if hasattr(given, "set_model"):
        return Keras3Callback(given)
    if callable(given):
        return _hook(getattr(given, "__name__", repr(given)), given, {})
    raise Error(f"{given!r} is neither a Keras callback nor a function.")


def _hook(name: str, function: Any, arguments: dict[str, Any]) -> keras.callbacks.Callback:
    if name not in HOOKS:
        raise Error(f"A function's name says when it is called, and '{name}' is none of: {', '.join(HOOKS)}.")
    check_arguments(function, name, arguments, given=1 if name.startswith("on_train") else 2)
    # Keras passes `logs` by position to `on_train_batch_*`, so the function may call it what it likes.
    event = name.replace("on_batch", "on_train_batch")
    return keras.callbacks.LambdaCallback(**{event: partial(function, **arguments)})
