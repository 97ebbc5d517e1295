from dataclasses import replace

import numpy as np
import pytest

from pipeline.backend.frameworks import keras
from pipeline.models.zoo.build import build
from pipeline.tasks.classify.teaching.lessons import Lessons
from pipeline.tasks.classify.transfer import Transfer
from pipeline.teacher.views import whole_views
from tests.pipeline.making import labelled_batches

LABELS = np.arange(48) % 3
IMAGES = np.uint8(
    np.random.default_rng(0).normal(60, 10, (48, 8, 8, 3)) + 120 * np.eye(3)[LABELS, None, None]
)


def transfer(model=None, new_head=("logits",), lessons=None, labels=LABELS, **others):
    if model is None:
        keras.utils.set_random_seed(0)
        layers = [keras.layers.Rescaling(1 / 255), keras.layers.Conv2D(8, 3), keras.layers.GlobalAvgPool2D()]
        layers += [keras.layers.Dropout(0.5), keras.layers.Dense(3, name="logits")]
        stack = keras.Sequential([keras.Input((None, None, 3)), *layers])
        model = keras.Model(stack.input, stack.output)
    batches = labelled_batches(IMAGES, labels, 3, [], 16, seed=0)
    return Transfer(model, batches, (8, 8), new_head, lessons, **others)


def lessons_that_say(answers):
    shares = np.eye(3, dtype=np.float32)[answers]
    return Lessons(whole_views(np.arange(48)), shares, logits=5 * shares, embeddings=shares)


def answers_of(model):
    return model(np.float32(IMAGES)).numpy().argmax(axis=1)


def test_a_new_head_knows_the_classes_before_the_first_step_and_a_kept_one_is_left_alone():
    new, kept = transfer(), transfer(new_head=())
    before = answers_of(kept.model)
    assert new.start() is kept.start() is None
    assert (answers_of(new.model) == LABELS).all() and new.untrained == []
    assert (answers_of(kept.model) == before).all() and (before != LABELS).any()


def test_a_heads_constraint_holds_after_the_regression():
    image = keras.Input((None, None, 3))
    head = keras.layers.Dense(3, kernel_constraint="non_neg", name="logits")
    transfer(keras.Model(image, head(keras.layers.GlobalAvgPool2D()(image)))).start()
    assert head.kernel.numpy().min() == 0 < head.kernel.numpy().max()


def test_the_teachers_loss_starts_low_for_the_right_embedding_only():
    taught = transfer(lessons=lessons_that_say(LABELS))
    loss = taught.start()
    features = keras.Model(taught.model.input, taught.model.get_layer(loss.layer).output)(np.float32(IMAGES))
    right = taught.batches.targets[:, 3:]
    assert loss(features, right).numpy().max() < 1 < loss(features, np.roll(right, 1, axis=1)).numpy().min()


def test_only_the_labels_part_of_a_target_is_smoothed():
    assert transfer().label_share == 1 and transfer(lessons=lessons_that_say(LABELS)).label_share == 0.5


@pytest.mark.parametrize(
    ("others", "own_class"),
    [
        ({"skill": 0.9}, 0.726),
        ({"skill": 0.65}, 0.863),
        ({"skill": 0.4}, 1),
        ({"skill": 1, "negatives": 9}, 1),
    ],
)
def test_targets_are_softened_only_as_far_as_the_teachers_head_can_be_relied_on(others, own_class):
    taught = transfer(lessons=lessons_that_say(LABELS), **others)
    taught.start()
    assert taught.batches.targets[0, 0] == pytest.approx(own_class, abs=0.001)


@pytest.mark.parametrize(("skill", "share"), [(0.4, 0), (0.5, 0.75), (0.9, 1)])
def test_with_few_photos_the_head_moves_to_the_teachers_as_far_as_it_has_skill(skill, share):
    lessons = replace(lessons_that_say(LABELS), logits=lessons_that_say(2 - LABELS).logits)
    taught = transfer(lessons=lessons, skill=skill)
    taught.start()
    blend = (1 - share) * taught.model(np.float32(IMAGES)).numpy() + share * taught.lessons.logits
    assert taught.adopt_teachers_head() == bool(share)
    assert taught.model(np.float32(IMAGES)).numpy() == pytest.approx(blend, abs=0.5)


@pytest.mark.parametrize(("samples", "first_to_learn"), [(100, "stage6_block1"), (3000, "stage3_block2")])
def test_the_fewer_the_samples_the_more_layers_are_frozen_and_only_for_a_while(samples, first_to_learn):
    model = build("mobilenet_v2", 3, 3, blocks=17)
    with transfer(model, labels=np.zeros(samples, int)).freezing(wanted=True):
        assert model.trainable_weights[0].name.startswith(first_to_learn)
        assert model.trainable_weights[0].shape.rank == 4, "a BatchNorm goes with its convolution"
    assert all(layer.trainable for layer in model.layers)
