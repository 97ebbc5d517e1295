"""A notebook's `keras.callbacks` are Keras 3's, which lack what Keras 2's list asks of a callback."""

from typing import Any

from pipeline.backend.frameworks import keras


class Keras3Callback(keras.callbacks.Callback):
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
