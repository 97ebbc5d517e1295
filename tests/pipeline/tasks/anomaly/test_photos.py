"""A photo's score and map, and their C. The backbone is the mean of each cell's pixels, mixed at random."""

import numpy as np
import pytest

from pipeline.scoring.inference import tflite_scores
from pipeline.tasks.anomaly.graph import Int8Graph, Int8Tensor
from pipeline.tasks.anomaly.photos import why
from pipeline.tasks.anomaly.photos.answer import PhotoVerdicts
from pipeline.tasks.anomaly.photos.cells import fit_cells, spots
from pipeline.tasks.anomaly.photos.network import distance
from pipeline.tasks.anomaly.photos.views import blemished, changed, moved
from pipeline.tasks.anomaly.verdict import scores_of
from stm32_export.firmware.host import build_for_host
from stm32_export.firmware.toolchain import call
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import lay_out
from stm32_export.frontends.export import write_c
from stm32_export.tflite import PIXELS, Grid, Writer, as_input
from tests.stm32_export.codegen.oracle import tflite_micro_outputs

SHAPE, CELLS = (32, 48, 3), (4, 6)
MIXING, FEATURES = np.random.default_rng(0).random((3, 8)) / 128, Grid(6 / 255, -128)
MAIN = """#include <stdio.h>
#include "model_camera.h"
static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(16))), pixels[32 * 48 * 3];
int main(void)
{
    FILE *in = fopen("photos.bin", "rb"), *out = fopen("scores.txt", "w");
    model_frame frame = {pixels, 48, 32, MODEL_RGB888, 0}, none = {NULL, 48, 32, MODEL_RGB888, 0};
    while (fread(pixels, sizeof pixels, 1, in)) {
        const model_verdict verdict = model_check(arena, &frame);
        fprintf(out, "%d %d %d", model_check(arena, &none).unusual, verdict.unusual, (int)verdict.score);
        for (int cell = 0; cell <= MODEL_MAP_ROWS * MODEL_MAP_COLUMNS; cell++) {
            fprintf(out, " %d", (int)model_map(model_output(arena), cell / 6, cell % 6));
        }
        fputs("\\n", out);
    }
    return fclose(in) | fclose(out);
}
"""


def photos(count, seed):
    """A bright bar on a dark ground."""
    some = np.random.default_rng(seed).normal(60, 6, (count, *SHAPE))
    some[:, 8:24, 8:40] += 100
    return some.astype(np.uint8)


def features_of(some):
    """As the chip has them, since the cells are fitted to those."""
    writer = Writer()
    first, features = write_backbone(writer, Int8Graph(writer))
    return tflite_scores(writer.finish(first, features.number), some)


def write_backbone(writer, graph):
    first, means = writer.activation("image", SHAPE, PIXELS), writer.activation("means", (*CELLS, 3), PIXELS)
    window = {"padding": 1, "strideH": 8, "strideW": 8, "filterHeight": 8, "filterWidth": 8}
    writer.operator("AVERAGE_POOL_2D", [first], means, window)
    return first, graph.mixed(Int8Tensor(means, (*CELLS, 3), PIXELS), MIXING, FEATURES)


@pytest.fixture(scope="module")
def fitted():
    normal = photos(60, 0)
    views = np.concatenate([normal, changed(normal, moved, 0)])
    cells = fit_cells(
        features_of(views), features_of(changed(normal, blemished, 0)) - features_of(normal), FEATURES.scale
    )
    cells = cells.over(spots(cells.maps(features_of(views))).max())
    writer = Writer()
    first, features = write_backbone(writer, graph := Int8Graph(writer))
    return cells, writer.finish(first, distance(graph, features, FEATURES, cells).number)


def tried():
    """Normal, stained more and more at the right, and blank."""
    some = photos(1, 1).repeat(5, axis=0)
    for photo, stain in zip(some[1:4], (20, 35, 50), strict=True):
        photo[8:24, 24:40, 2] -= stain
    some[4] = 110
    return some


def test_the_int8_map_is_near_the_exact_one_and_shows_the_place(fitted):
    cells, tflite = fitted
    outputs, exact = tflite_scores(tflite, tried()[:4]), cells.maps(features_of(tried()[:4]))
    np.testing.assert_allclose(outputs[:, 0], spots(exact).max(axis=(1, 2)), atol=0.12, rtol=0.05)
    assert outputs[0, 0] <= 1 < outputs[3, 0] and (np.diff(outputs[:, 0]) > 0).all()
    stained = outputs[3, 1:].reshape(CELLS)
    assert why.worst_spot(stained) == (0.5, 4 / 6)
    assert why.in_photo(stained, SHAPE[:2], lay_out((101, 601), SHAPE[:2], "stretch")) == (400, 50)


def test_the_c_gives_tflite_micros_score_and_map_and_flags_a_blank_or_invalid_frame(fitted, tmp_path):
    write_c(fitted[1], Camera(SHAPE, "stretch", answer=PhotoVerdicts(CELLS, blank_limit=12)), tmp_path)
    (tmp_path / "main.c").write_text(MAIN)
    tried().tofile(tmp_path / "photos.bin")
    call([build_for_host(["main.c", "model.c", "model_camera.c"], tmp_path, "zig", False)], tmp_path)
    invalid, unusual, *scores, beyond = np.loadtxt(tmp_path / "scores.txt", int).T
    expected = scores_of(tflite_micro_outputs(fitted[1], as_input(tried()))).reshape(5, -1)
    expected[4, 0] = 510
    np.testing.assert_array_equal(np.transpose(scores), expected)
    assert invalid.all() and (beyond == -1).all() and unusual.tolist() == (expected[:, 0] > 100).tolist()
