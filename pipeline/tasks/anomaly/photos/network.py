"""The end of a photo's model: its map and its score, in operators."""

import math

from pipeline.tasks.anomaly.graph import Operators, T
from pipeline.tasks.anomaly.photos.cells import SPOT, Cells
from pipeline.tasks.anomaly.verdict import SCORES
from stm32_export.tflite import Grid

_DEVIATIONS = Grid(1 / 6, 0)  # to 21 either way
_LEAST_RANGE = 3  # thresholds, which even the cell that varies most can reach


def distance(graph: Operators[T], features: T, grid: Grid, cells: Cells) -> T:
    """The score, and then the map row by row. `grid` is that of the features."""
    rows, columns, _ = cells.centres.shape
    differences = graph.subtract(features, graph.constant(cells.centres, grid), Grid(grid.scale, 0))
    deviations = graph.mixed(differences, cells.projection, _DEVIATIONS)
    sizes = graph.magnitude(deviations, Grid(_DEVIATIONS.scale, -128))
    means = graph.mixed(sizes, cells.weights[:, None], Grid.covering(0, _LEAST_RANGE / cells.gains.min()))
    scores = graph.multiply(means, graph.constant(cells.gains, Grid.covering(0, cells.gains.max())), SCORES)
    spots = graph.reshape(
        graph.pooled(scores, SPOT, SPOT), (math.prod(n - SPOT + 1 for n in (rows, columns)),)
    )
    return graph.join([graph.largest(spots, 0), graph.reshape(scores, (rows * columns,))])
