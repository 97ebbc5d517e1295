"""Layers over (steps, channels) as their 2-D twins, over an image that is one row high."""

from typing import Any

from pipeline.models.importing.steps import Step, Steps


def as_one_row(steps: Steps, step: Step, layer: Any) -> None:
    """Edit `step`, which holds the settings of `layer`, to take and give 1 x steps x channels."""
    options = step.options
    if step.kind.endswith("1D"):
        step.kind = step.kind.replace("1D", "2D")
        _add_height(steps, step)
    elif step.kind == "Reshape":
        if len(options["target_shape"]) == 2:
            options["target_shape"] = (1, *options["target_shape"])
    elif _rank(layer) == 3:
        for key in options.keys() & {"axis", "shared_axes"}:
            options[key] = _shifted(options[key])
        if step.kind == "PReLU":
            step.weights = [weight[None] for weight in step.weights or []]
        if options.get("noise_shape"):
            options["noise_shape"] = (options["noise_shape"][0], 1, *options["noise_shape"][1:])


def _add_height(steps: Steps, step: Step) -> None:
    options = step.options
    step.weights = [weight[None] if weight.ndim == 3 else weight for weight in step.weights or []]
    for key in options.keys() & {"kernel_size", "strides", "dilation_rate", "pool_size", "size"}:
        options[key] = (1, options[key] if isinstance(options[key], int) else options[key][0])
    if step.kind in ("DepthwiseConv2D", "SeparableConv2D"):
        # TensorFlow wants their two strides equal. Over one row, the first changes nothing.
        options["strides"] = (options["strides"][1],) * 2
    if step.kind in ("ZeroPadding2D", "Cropping2D"):
        [key] = options.keys() & {"padding", "cropping"}
        options[key] = ((0, 0), tuple(options[key]))
    for key in options.keys() & {"kernel_constraint", "depthwise_constraint", "pointwise_constraint"}:
        if options[key] and "axis" in (config := options[key]["config"]):
            config["axis"] = _shifted(config["axis"])
    if options.get("padding") == "causal":
        past = options["dilation_rate"][1] * (options["kernel_size"][1] - 1)
        options["padding"] = "valid"
        step.inputs = [
            steps.add(f"{step.name}_pad", "ZeroPadding2D", step.inputs, padding=((0, 0), (past, 0)))
        ]
        steps.by_name[step.name] = steps.by_name.pop(step.name)  # a step comes after its inputs


def _rank(layer: Any) -> int:
    """Of its first input, with the batch."""
    tensors = layer._inbound_nodes[0].input_tensors if layer._inbound_nodes else []
    first = tensors[0] if isinstance(tensors, list | tuple) and tensors else tensors
    return len(getattr(first, "shape", ()))


def _shifted(axis: Any) -> Any:
    """An axis, or a list of them, once there is a new one before it."""
    if isinstance(axis, int):
        return axis + 1 if axis >= 0 else axis
    return axis and list(map(_shifted, axis))
