import numpy as np
import pytest

from pipeline.models.zoo.auto import WORK, candidates, default_size, with_four_bits
from pipeline.models.zoo.build import build
from pipeline.planning.search import best_that_suits
from pipeline.runs.plan import Plan
from stm32_export.boards import BOARDS
from stm32_export.fit import Fit, Needs, Room

PHOTO = (480, 640)


@pytest.mark.parametrize(
    ("name", "native", "size"),
    [("resnet8", PHOTO, (32, 32)), ("mobilenet_v1", PHOTO, (96, 96)), (None, (24, 40), (24, 40))],
)
def test_a_named_model_gets_a_size_that_suits_it_and_is_never_above_the_photos(name, native, size):
    assert default_size(name, native) == size


def test_a_given_size_or_width_is_kept_by_every_candidate():
    assert {choice.size for choice in candidates((64, 80), PHOTO, 5000)} == {(64, 80)}
    assert {choice.width for choice in candidates(None, PHOTO, 5000, width=0.5)} == {0.5}
    assert {choice.width for choice in candidates(None, PHOTO, 5000, 0.5, "imagenet")} == {0.5}


@pytest.mark.parametrize(
    ("native", "weights", "pretrained"),
    [
        (PHOTO, "auto", {True, False}),
        (PHOTO, "none", {False}),
        ((32, 32), "auto", {False}),
        ((32, 32), "imagenet", {True}),
    ],
)
def test_pretrained_models_come_first_for_photos_and_not_at_all_for_thumbnails(native, weights, pretrained):
    choices = candidates(None, native, 100, weights=weights)
    assert {choice.pretrained for choice in choices} == pretrained
    assert choices[0].pretrained == any(pretrained)


@pytest.mark.parametrize(("size", "native", "photos"), [((64, 64), (200, 200), 5000), (None, (40, 300), 100)])
def test_a_pretrained_model_is_passed_over_by_the_size_that_it_would_really_get(size, native, photos):
    assert not any(choice.pretrained for choice in candidates(size, native, photos))


def plans_of(choices):
    return [Plan(["a", "b"], color="rgb", fixed_size=False, **vars(choice)) for choice in choices]


def made_up_fit(choice, room):
    """Costs in the proportions that real ones have."""
    work, pixels = WORK[choice.model, choice.width, choice.blocks], choice.size[0] * choice.size[1]
    slowness = 1.8 if choice.model == "mobilenet_v2" else 1.2
    flash = work.weights * choice.weight_bits // 8 + work.weights // 2
    cycles = round(slowness * work.macs_a_pixel * pixels)
    return Fit(
        room, Needs(flash_bytes=flash, arena_bytes=3 * pixels, stack_bytes=4000, cycles=cycles, hop_cycles=0)
    )


@pytest.mark.parametrize("board", ["NUCLEO-G071RB", "NUCLEO-L432KC", "NUCLEO-F401RE", "NUCLEO-H743ZI2"])
@pytest.mark.parametrize("weights", ["auto", "none"])
def test_the_search_finds_what_trying_every_candidate_would_in_fewer_tries(board, weights):
    choices, room = with_four_bits(candidates(None, PHOTO, 1000, weights=weights)), Room(BOARDS[board])
    for max_ms in (1, 20, 60, 170, 400, 2000):
        tried = []

        def fit_of(choice, tried=tried):
            tried.append(choice)
            return made_up_fit(choice, room)

        fits = {choice: made_up_fit(choice, room) for choice in choices}
        expected = next((choice for choice, fit in fits.items() if fit.fits and fit.ms <= max_ms), None)
        assert best_that_suits(plans_of(choices), fit_of, room, max_ms) == (
            expected and plans_of([expected])[0]
        )
        assert len(tried) <= len(choices) / 3


def test_a_cheap_large_input_is_not_lost_behind_a_dear_smaller_one():
    choices, room = candidates(None, PHOTO, 1000, weights="none"), Room(BOARDS["NUCLEO-F401RE"])
    assert made_up_fit(next(choice for choice in choices if choice.size == (80, 80)), room).ms > 200
    assert best_that_suits(plans_of(choices), lambda plan: made_up_fit(plan, room), room, 200).size == (
        96,
        96,
    )


def test_the_table_of_work_is_true_of_the_models():
    for (name, width, blocks), work in WORK.items():
        model = build(name, 1, 1, width, blocks=blocks, size=(64, 64))
        layers = [layer for layer in model.layers[:-1] if hasattr(layer, "use_bias")]
        sizes = np.array([np.prod(layer.weights[0].shape) for layer in layers])
        pixels = [np.prod(layer.output_shape[1:3]) for layer in layers]
        assert work == (sizes.sum(), sizes @ pixels // 64**2)
