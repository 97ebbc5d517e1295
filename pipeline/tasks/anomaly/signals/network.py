"""The model of a signal: States.scores in operators."""

import numpy as np

from pipeline.tasks.anomaly.graph import Int8Graph, Int8Tensor, Operators, T
from pipeline.tasks.anomaly.signals.features import RISING, Features
from pipeline.tasks.anomaly.signals.states import MOST_REACH, States, most_states
from pipeline.tasks.anomaly.verdict import SCORES
from stm32_export.frontends.profile.profile import MEASURES
from stm32_export.tflite import PIXELS, Grid, Writer

_DIFFERENCES = Grid(1.0, 0)  # whole levels, so that nothing is rounded
_DISTANCES = Grid(1 / 48, -128)  # to 5.3 thresholds, of which even the widest reach leaves half
_NEGATED = Grid(SCORES.scale, 127)


def distance(graph: Operators[T], inputs: T, frames: int, features: Features, states: States) -> T:
    levels = graph.reshape(inputs, (frames, features.channels, features.bands + len(MEASURES)))
    means = graph.pooled(levels, frames, 1)  # MEAN would round twice, and so lean upwards
    rises = graph.subtract(graph.largest(levels, 0), means, PIXELS)
    row = graph.join([means, graph.channels(rises, features.bands, len(RISING))])
    centres = graph.constant(states.centres[None], PIXELS)
    differences = graph.subtract(graph.reshape(row, (1, 1, features.count)), centres, _DIFFERENCES)
    views = graph.mixed(graph.magnitude(differences, PIXELS), states.blended.T, _DISTANCES)
    # The least is the largest of the negated, since few runtimes have an int8 REDUCE_MIN.
    gains = graph.constant(-1 / states.reaches[None, :, None], Grid.covering(-MOST_REACH, 0))
    nearest = graph.largest(graph.multiply(graph.largest(views, 2), gains, _NEGATED), 1)
    return graph.reshape(graph.magnitude(nearest, SCORES), (1,))


def int8_model(shape: tuple[int, int, int], features: Features, states: States) -> bytes:
    writer = Writer()
    inputs = Int8Tensor(writer.activation("image", shape, PIXELS), shape, PIXELS)
    score = distance(Int8Graph(writer), inputs, shape[1], features, states)
    return writer.finish(inputs.number, score.number)


def stand_in(features: Features) -> States:
    """As large as any that is fitted, to estimate the model's needs by."""
    rng = np.random.default_rng(0)
    weights = features.views * rng.uniform(0.1, 0.5, features.count)
    return States(
        rng.integers(0, 256, (most_states(features), features.count)), weights, np.full(len(weights), 0.5)
    )
