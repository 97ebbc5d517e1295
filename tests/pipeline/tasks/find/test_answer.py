"""From the grid to points: in NumPy, and the same in C."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from pipeline.tasks.find.answer import Finder, as_scores, finder_for
from pipeline.tasks.find.grid import centres, targets
from pipeline.tasks.find.matching import match
from pipeline.tasks.find.scoring import f1
from pipeline.tasks.find.thresholds import best_threshold, choose_spacings
from stm32_export.firmware.host import build_for_host
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import WHOLE, lay_out
from tests.stm32_export.firmware.toy import write_toy

SIZE = (48, 80)
FINDER = Finder(('12" nut', "a*/b", "l'été"), (6, 10), thresholds=(-20, 40, 0), spacings=(192, 700, 300))

DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "model_camera.h"
int main(int count, char **words)
{
    const model_frame frame = {NULL, atoi(words[1]), atoi(words[2]), MODEL_RGB888, 0};
    const int room = atoi(words[count - 1]), bytes = MODEL_GRID_WIDTH * MODEL_GRID_HEIGHT * 5;
    model_object *objects = room ? malloc(room * sizeof *objects) : NULL;
    int8_t *output = malloc(bytes);
    while (fread(output, bytes, 1, stdin)) {
        const int found = model_objects(output, &frame, objects, room);
        printf("%d %d", found, model_count(output, 1));
        for (int i = 0; i < found && i < room; i++) {
            const model_object one = objects[i];
            printf("|%s %d %d %d %d", one.label, one.index, one.x, one.y, one.percent);
        }
        printf("\n");
    }
    free(objects);
    free(output);
    return 0;
}
"""


def outputs_for(boxes, classes=3):
    """What a perfect model would say."""
    return as_scores(targets(np.array(boxes, float), SIZE, classes)[None, ..., :-1])


def test_perfect_outputs_give_each_centre_within_a_pixel_of_the_frame():
    # Two lie in neighbouring cells, one is as large as half the picture, and one touches the corner.
    boxes = np.array(
        [[0.1, 0.2, 0.18, 0.3, 0], [0.19, 0.2, 0.27, 0.3, 0], [0.4, 0.1, 0.9, 0.8, 1], [0.96, 0.9, 1, 1, 2]]
    )
    (points,) = FINDER.points(outputs_for(boxes))
    points = points.in_frame(lay_out((240, 320), SIZE, "stretch"))
    order = points.places[:, 0].argsort()
    assert points.classes[order].tolist() == [0, 0, 1, 2]
    np.testing.assert_allclose(points.places[order], centres(boxes) * (320, 240), atol=1)


def test_one_object_gives_one_point_though_two_classes_or_two_cells_claim_it():
    outputs = outputs_for([[0.41, 0.4, 0.59, 0.7, 0]])
    outputs[..., 2] = outputs[..., 0] // 2 + 60
    assert [len(points.classes) for points in replace(FINDER, thresholds=(40,) * 3).points(outputs)] == [1]


def test_a_threshold_is_the_least_confidence_that_counts():
    outputs = outputs_for([[0.4, 0.4, 0.5, 0.5, 0]], classes=1)
    outputs[..., 0] = np.where(outputs[..., 0] == 127, 0, -128)
    assert [finder_for(["a"], SIZE, [least]).outcomes(outputs)[0] for least in (0.5, 0.501)] == [1, 0]


@pytest.mark.parametrize(("mode", "crop"), [("stretch", WHOLE), ("pad", (0.2, 0.1, 0.7, 0.9))])
def test_the_c_gives_the_same_points(mode, crop, tmp_path):
    write_toy(tmp_path, size=SIZE)
    Camera((*SIZE, 3), mode, crop=crop, answer=FINDER).write(b"", tmp_path)
    (tmp_path / "driver.c").write_text(DRIVER)
    program = build_for_host(list(tmp_path.glob("*.c")), tmp_path, "zig", bool(shutil.which("cc")))
    noise = np.random.default_rng(0).integers(-128, 128, (12, *FINDER.grid, 5), np.int8)
    outputs = np.concatenate(
        [noise, noise // 64 * 64, np.full_like(noise[:2], 127), np.full_like(noise[:1], -128)]
    )

    for (height, width), room in [((240, 320), 60), ((4096, 4096), 3), ((5, 3), 0), ((0, 8), 1)]:
        command = [program, str(width), str(height), str(room)]
        lines = subprocess.run(command, input=outputs.tobytes(), stdout=subprocess.PIPE, check=True).stdout
        for line, points in zip(lines.decode().splitlines(), FINDER.points(outputs), strict=True):
            if not height:
                assert line.startswith("-1 ")
                continue
            points = points.in_frame(lay_out((height, width), SIZE, mode, crop))
            rows = zip(points.classes, points.places, points.percents, strict=True)
            objects = [f"{FINDER.labels[n]} {n} {x} {y} {percent}" for n, (x, y), percent in rows]
            assert line.split("|") == [f"{len(objects)} {sum(points.classes == 1)}", *objects[:room]]


def test_a_point_is_right_only_in_a_free_box_of_its_class():
    boxes = np.array([[0, 0, 0.4, 0.4, 0], [0.2, 0, 0.6, 0.4, 0], [0.7, 0.7, 0.9, 0.9, 1]])
    points = np.array([[0.38, 0.2, 0], [0.1, 0.1, 0], [0.3, 0.2, 0], [0.8, 0.8, 0], [0.65, 0.8, 1]])
    right, found = match(points, boxes)
    assert (right.tolist(), found.tolist()) == ([True, True, False, False, False], [True, True, False])


def test_f1_has_an_interval_that_is_wide_when_one_photo_holds_the_mistakes_or_none_does():
    def of(*photos):  # right points, all points and objects
        return f1(np.array(photos)[:, None], [str(number) for number in range(len(photos))])

    spread, gathered = of(*[(9, 10, 10)] * 10), of(*[(10, 10, 10)] * 9, (0, 10, 10))
    assert spread.accuracy == gathered.accuracy == 0.9
    assert gathered.interval[0] < 0.75 < 0.8 < spread.interval[0]
    assert of(*[(2, 2, 2)] * 5).interval == pytest.approx((0.72, 1), abs=0.01)


def test_a_threshold_follows_many_objects_but_not_one():
    confidences, right = np.array([0.9, 0.55]), np.array([True, False])
    assert 0.35 <= best_threshold(confidences, right, 1) <= 0.45
    assert 0.6 <= best_threshold(confidences.repeat(200), right.repeat(200), 200) < 0.85
    assert best_threshold(np.array([]), np.array([], bool), 0) == 0.4


def test_large_objects_keep_their_points_apart_unless_they_overlap():
    apart, overlapping = (np.array([[0, 0, 0.4, 0.4, 0], [x, 0, x + 0.4, 0.4, 0]]) for x in (0.5, 0.1))
    assert choose_spacings([apart], (10, 10), 1) == (round(0.55 * 4 * 256),)
    assert choose_spacings([overlapping], (10, 10), 1) == (256,)
