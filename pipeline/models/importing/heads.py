"""Make an imported model end in one logit a class, with its own head or a new one."""

import numpy as np

from pipeline.models.importing.steps import GLOBAL_POOLING, IMAGE, RESHAPING, Step, Steps

_CLASSIFYING = ("Dense", "Conv2D")


def fit_head(
    steps: Steps, shapes: dict[str, tuple], classes: int, new_head: bool
) -> tuple[list[str], list[str]]:
    """Edit `steps`, whose outputs have `shapes`. Returns the new steps' names, and notes for the user."""
    vector, outputs = len(shapes[steps.output]) == 2, shapes[steps.output][-1]
    squashing = _strip_final_activation(steps) if vector else None
    classifier = _classifier(steps)
    # Only layers without weights or activation follow: these outputs are logits, and not features.
    ends_in_logits = (
        classifier is not None
        and classifier.options["activation"] == "linear"
        and classifier is _last(steps, skipping=(*RESHAPING, *GLOBAL_POOLING))
    )
    if vector and not new_head:
        if outputs == classes:
            return [], ["Its sigmoids became a softmax, which picks the same class."] * (
                squashing == "sigmoid"
            )
        if outputs == 1 and classes == 2 and classifier and ends_in_logits:
            _split_logit(steps, classifier)
            return [], ["Its one output became two: a high value stands for the second."]

    note = f"It has no head, so it gets one for {classes} classes."
    if vector and classifier and (squashing or ends_in_logits):
        steps.output = classifier.inputs[0]
        note = f"Its head '{classifier.name}' ({outputs} outputs) is replaced by one for {classes} classes."
    new = []
    if len(shapes[steps.output]) > 2:
        kind = "GlobalAveragePooling2D" if len(shapes[steps.output]) == 4 else "Flatten"
        steps.output = steps.add("new_pool", kind, [steps.output])
        new.append(steps.output)
    steps.output = steps.add("new_logits", "Dense", [steps.output], units=classes)
    return [*new, steps.output], [note]


def reorder(steps: Steps, order: list[int]) -> None:
    """Make output `order[i]` output `i`."""
    if order == sorted(order):
        return
    last = _last(steps, skipping=(*RESHAPING, *GLOBAL_POOLING, "Dropout"))
    ungrouped = last and last.kind in _CLASSIFYING and last.options.get("groups", 1) == 1
    if last and ungrouped and last.weights and last.weights[0].shape[-1] == len(order):
        last.weights = [weight[..., order] for weight in last.weights]
        return
    steps.output = steps.add("reorder", "Dense", [steps.output], units=len(order), activation="linear")
    steps.by_name[steps.output].weights = [np.eye(len(order))[:, order], np.zeros(len(order))]


def set_dropout(steps: Steps, rate: float) -> None:
    """Drop out at this rate before the last layer, in place of what the model did there."""
    if (classifier := _classifier(steps)) is None:
        return
    while classifier.inputs != [IMAGE] and steps.by_name[classifier.inputs[0]].kind == "Dropout":
        steps.remove(steps.by_name[classifier.inputs[0]])
    steps.insert_after(classifier.inputs[0], "dropout", "Dropout", rate=rate)


def backbone(steps: Steps) -> set[str]:
    """The steps up to where the feature map is pooled or flattened for the head."""
    used, classifier = steps.used(), _classifier(steps)
    names = [step.name for step in used]
    end = names.index(classifier.name) if classifier else len(used)
    head = {step.name for step in steps.tail() if step.kind in (*GLOBAL_POOLING, "Flatten")}
    return set(names[: max((i for i in range(end) if names[i] in head), default=end)])


def _classifier(steps: Steps) -> Step | None:
    return next((step for step in steps.tail() if step.kind in _CLASSIFYING), None)


def _last(steps: Steps, skipping: tuple[str, ...]) -> Step | None:
    return next((step for step in steps.tail() if step.kind not in skipping), None)


def _strip_final_activation(steps: Steps) -> str | None:
    step = _last(steps, skipping=RESHAPING)
    if step is None or (step.kind != "Softmax" and step.options.get("activation") != "sigmoid"):
        return None
    steps.remove(step)
    return "softmax" if step.kind == "Softmax" else "sigmoid"


def _split_logit(steps: Steps, classifier: Step) -> None:
    """The softmax of (-z/2, z/2) is (1 - sigmoid(z), sigmoid(z))."""
    classifier.weights = [np.concatenate([-w / 2, w / 2], axis=-1) for w in classifier.weights or []]
    classifier.options["units" if classifier.kind == "Dense" else "filters"] = 2
    for step in steps.tail()[: [step.name for step in steps.tail()].index(classifier.name)]:
        if step.kind == "Reshape":
            step.options["target_shape"] = (*step.options["target_shape"][:-1], 2)
