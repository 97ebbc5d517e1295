"""What Keras' callbacks need outside `fit`: to resume, to change model, and to come from Keras 3."""

from typing import Any

from pipeline.backend.frameworks import keras

# What Keras' own callbacks count as they go, and reset when training begins.
_COUNTERS = (
    "wait",
    "best",
    "best_epoch",
    "stopped_epoch",
    "cooldown_counter",
    "epochs_since_last_save",
    "epoch",
    "history",
)


def attach(model: keras.Model, name: str, value: object) -> None:
    """Sets an attribute that Keras does not track, and so does not save with the model."""
    object.__setattr__(model, name, value)


class ResumableCallbacks(keras.callbacks.CallbackList):
    def counts(self) -> dict[str, dict[str, Any]]:
        return {
            key: {name: value for name, value in vars(callback).items() if name in _COUNTERS}
            for key, callback in self._keras_own().items()
        }

    def go_on(self, counts: dict[str, dict[str, Any]], resumed: bool) -> None:
        """Begins training, and gives Keras' own callbacks their earlier `counts` back."""
        for callback in self._keras_own().values():
            if resumed and hasattr(callback, "append"):
                callback.append = True  # or CSVLogger starts its file again
        self.on_train_begin()
        for key, callback in self._keras_own().items():
            vars(callback).update(counts.get(key, {}))

    def point_at(self, model: keras.Model) -> None:
        """As `set_model`, in which TensorBoard would open its files again."""
        for holder in (self, *self.callbacks):
            holder.model = model

    def _keras_own(self) -> dict[str, Any]:
        return {
            f"{index} {type(callback).__name__}": callback
            for index, callback in enumerate(map(unwrapped, self.callbacks))
            if type(callback).__module__.partition(".")[0] in ("tf_keras", "keras")
        }


class Keras3Callback(keras.callbacks.Callback):
    """A notebook's `keras.callbacks` are Keras 3's, which lack what Keras 2's list asks of a callback."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner
        super().__init__()
        if getattr(inner, "mode", None) == "auto" and "accuracy" in getattr(inner, "monitor", ""):
            inner.mode = "max"  # it would ask the model's compiled metrics, and there are none
        for name in dir(keras.callbacks.Callback):
            if name.startswith("on_") or name == "set_params":
                setattr(self, name, getattr(inner, name))

    @property
    def model(self) -> keras.Model:
        return self.inner.model

    @model.setter
    def model(self, model: keras.Model) -> None:
        self.inner.set_model(model)

    def _implements_train_batch_hooks(self) -> bool:
        return True


def unwrapped(callback: Any) -> Any:
    return callback.inner if isinstance(callback, Keras3Callback) else callback
