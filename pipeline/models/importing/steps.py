"""A model as a plain list of Keras 2 layers to be: the form in which an imported model is edited."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from pipeline.backend.frameworks import keras

IMAGE = "image"
GLOBAL_POOLING = ("GlobalAveragePooling2D", "GlobalMaxPooling2D")
RESHAPING = ("Flatten", "Reshape")


@dataclass
class Step:
    name: str
    kind: str  # a class of keras.layers
    inputs: list[str]
    options: dict[str, Any]
    weights: list[np.ndarray] | None = None  # None: as the layer initialises them
    trainable: bool = True


@dataclass
class Steps:
    """Steps by name, each after its inputs."""

    by_name: dict[str, Step] = field(default_factory=dict)
    output: str = IMAGE
    series: bool = False  # what the file holds as steps x channels is 1 x steps x channels here

    def add(self, name: str, kind: str, inputs: list[str], /, **options: Any) -> str:
        """Append a step, and return its name: `name`, numbered if that is taken."""
        name = name.replace("/", "_")
        taken = {IMAGE, "scores", *self.by_name}  # "scores" is the softmax of a deployed model
        name = next(n for i in count(1) if (n := name if i == 1 else f"{name}_{i}") not in taken)
        self.by_name[name] = Step(name, kind, inputs, options)
        return name

    def insert_after(self, source: str, name: str, kind: str, /, **options: Any) -> str:
        """Put a new step between `source` and all that reads it."""
        name = self.add(name, kind, [], **options)
        self._redirect(source, name)
        self.by_name[name].inputs = [source]
        order = [IMAGE, *self.by_name][:-1]
        order.insert(order.index(source) + 1, name)
        self.by_name = {key: self.by_name[key] for key in order[1:]}
        return name

    def remove(self, step: Step) -> None:
        """Take out a step with one input, and join its two sides."""
        self._redirect(step.name, step.inputs[0])
        del self.by_name[step.name]

    def used(self) -> list[Step]:
        """The steps that the output depends on, in order."""
        needed = {self.output}
        for step in reversed(self.by_name.values()):
            if step.name in needed:
                needed.update(step.inputs)
        return [step for step in self.by_name.values() if step.name in needed]

    def tail(self) -> list[Step]:
        """From the output backwards, as far as the last step that joins branches."""
        chain, name = [], self.output
        while name != IMAGE and len(self.by_name[name].inputs) == 1:
            chain.append(self.by_name[name])
            name = chain[-1].inputs[0]
        return chain

    def needs_one_size(self) -> bool:
        """Whether a feature map that grows with the image is flattened or reshaped."""
        growing = {IMAGE}
        for step in self.used():
            if growing.intersection(step.inputs) and step.kind not in GLOBAL_POOLING:
                if step.kind in (*RESHAPING, "PReLU"):  # PReLU has a weight for each position
                    return True
                growing.add(step.name)
        return False

    def assemble(self, shape: tuple[int | None, ...]) -> keras.Model:
        """The flat functional model, for images of this height, width and channel count."""
        tensors = {IMAGE: keras.Input(shape, name=IMAGE, dtype="float32")}
        for step in self.used():
            layer = getattr(keras.layers, step.kind)(name=step.name, trainable=step.trainable, **step.options)
            inputs = [tensors[name] for name in step.inputs]
            tensors[step.name] = layer(inputs if len(inputs) > 1 else inputs[0])
            if step.weights:
                layer.set_weights(step.weights)
        return keras.Model(tensors[IMAGE], tensors[self.output], name="imported")

    def _redirect(self, old: str, new: str) -> None:
        for step in self.by_name.values():
            step.inputs = [new if name == old else name for name in step.inputs]
        if self.output == old:
            self.output = new
