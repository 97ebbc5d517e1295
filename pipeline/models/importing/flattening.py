"""Walk a Sequential, functional or nested model of either Keras, and list its layers as steps."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.backend.frameworks import tf
from pipeline.models.importing.allow_list import AUGMENTATION, FRAMING
from pipeline.models.importing.model_file import is_keras2
from pipeline.models.importing.steps import IMAGE, Steps
from pipeline.models.importing.translation import operator_of, translate_layer, translate_operator
from stm32_export.errors import Error


@dataclass
class Flattened:
    steps: Steps = field(default_factory=Steps)
    # The file's layers in order, and its nested models, each with the steps up to and including it.
    layers: list[tuple[str, set[str]]] = field(default_factory=list)
    models: list[tuple[str, set[str]]] = field(default_factory=list)
    # Layers that were left out.
    augmentation: list[Any] = field(default_factory=list)
    framing: list[Any] = field(default_factory=list)
    with_weights: list[Any] = field(default_factory=list)  # a shared layer is here once for each use
    pruned: bool = False


def flatten(model: Any, series: bool) -> Flattened:
    flat = Flattened(Steps(series=series))
    vector = len(model.inputs[0].shape) == 2
    first = flat.steps.add("values", "Flatten", [IMAGE]) if vector else IMAGE
    [flat.steps.output] = _model(flat, model, [first])
    return flat


def _model(flat: Flattened, model: Any, inputs: list[str]) -> list[str]:
    if type(model).__name__ in ("Sequential", "Pipeline"):
        for layer in model.layers:
            inputs = _call(flat, layer, inputs)
        return inputs

    names = {id(tensor): name for tensor, name in zip(model.inputs, inputs, strict=True)}
    for depth in sorted(model._nodes_by_depth, reverse=True):
        for node in model._nodes_by_depth[depth]:
            if node.is_input:
                continue
            if is_keras2(model):
                layer, arguments, keywords = node.layer, node.call_args, node.call_kwargs
            else:
                layer, arguments, keywords = node.operation, node.arguments.args, node.arguments.kwargs
            if operator := operator_of(layer):
                given = [*arguments, *(value for key, value in keywords.items() if key != "name")]
                operands = [names.get(id(value), value) for value in given]
                outputs = [translate_operator(flat.steps, layer.name, operator, operands)]
                flat.layers.append((layer.name, set(flat.steps.by_name)))
            else:
                tensors = [value for value in tf.nest.flatten([arguments, keywords]) if id(value) in names]
                outputs = _call(flat, layer, [names[id(t)] for t in tensors])
            names.update(zip(map(id, tf.nest.flatten(node.outputs)), outputs, strict=True))
    return [names[id(tensor)] for tensor in model.outputs]


def _call(flat: Flattened, layer: Any, inputs: list[str]) -> list[str]:
    if type(layer).__name__ == "PruneLowMagnitude":
        layer.pruning_obj.weight_mask_op()  # the last step of training may have moved pruned weights
        layer = layer.layer
        flat.pruned = True
    kind, outputs = type(layer).__name__, inputs
    if hasattr(layer, "layers"):
        outputs = _model(flat, layer, inputs)
        flat.models.append((layer.name, set(flat.steps.by_name)))
        return outputs

    if kind in AUGMENTATION:
        flat.augmentation.append(layer)
    elif kind in FRAMING:
        if any(step.kind != "Rescaling" for step in flat.steps.by_name.values()):
            raise Error(
                f"Layer '{layer.name}' resizes inside the model, which cannot be deployed. Remove it."
            )
        flat.framing.append(layer)
    elif kind not in ("Identity", "InputLayer", "ActivityRegularization"):
        outputs = [translate_layer(flat.steps, layer, inputs)]
        if layer.weights:
            flat.with_weights.append(layer)
    flat.layers.append((layer.name, set(flat.steps.by_name)))
    return outputs
