import numpy as np
import pytest

from pipeline.tasks.classify.teaching.judging import Judgement, among_neighbours, head, judge
from pipeline.teacher.asking import unit_length
from pipeline.training.ridge import softmax


def clusters(labels, noise):
    return unit_length(np.eye(48)[labels] + np.random.default_rng(0).normal(0, noise, (len(labels), 48)))


def test_wrong_labels_lead_the_suspects_with_the_right_ones_suggested():
    truth = np.arange(60) % 3
    labels = truth.copy()
    labels[[4, 17, 30]] = (truth[[4, 17, 30]] + 1) % 3
    judgement = judge(clusters(truth, 0.15), labels, 3)
    assert sorted(judgement.suspects()[:3]) == [(4, 1), (17, 2), (30, 0)]
    assert judgement.accuracy == 57 / 60 and judgement.is_useful


def test_a_label_is_a_suspect_only_if_it_is_likely_wrong():
    scores = np.array([[0.36, 0.29, 0.35], [0.3, 0.6, 0.1], [0.04, 0.48, 0.48], [0.03, 0.07, 0.9]])
    assert Judgement(np.zeros(4, int), scores, np.ones(4, bool), 3).suspects() == [(3, 2)]


def test_a_teacher_that_only_knows_the_commonest_class_is_no_use():
    assert not judge(clusters(np.zeros(200, int), 0.15), (np.arange(200) % 5 == 0).astype(int), 2).is_useful


def test_the_only_photo_of_its_class_is_neither_scored_nor_doubted():
    labels = np.array([0, 0, 0, 1, 1, 1, 2])
    judgement = judge(clusters(labels, 0.05), labels, 3)
    assert (judgement.accuracy, judgement.suspects()) == (1, [])
    alone = judge(clusters(np.arange(2), 0.05), np.arange(2), 2)
    assert alone.accuracy is None and alone.is_useful


def test_negatives_that_it_knows_do_not_make_up_for_classes_that_it_cannot_tell_apart():
    labels = np.repeat([0, 1, 2], [20, 20, 160])
    judgement = judge(clusters(labels // 2, 0.15), labels, 2)
    assert len(judgement.judged) == 40 and judgement.accuracy < 0.65 and not judgement.is_useful


def test_the_frames_of_one_video_do_not_vouch_for_each_other():
    videos = np.arange(160) // 8
    alike, labels = clusters(videos, 0.05), videos % 2
    assert judge(alike, labels, 2).accuracy == 1
    assert not judge(alike, labels, 2, list(videos)).is_useful
    assert judge(clusters(labels, 0.15), labels, 2, list(videos)).accuracy == 1
    assert judge(alike, labels, 2, list(labels)).accuracy is None, "one video a class cannot be tested"


@pytest.mark.parametrize("counts", [(20, 1), (20, 20, 1), (1, 1, 1)])
def test_the_only_photo_of_its_class_costs_the_others_no_confidence(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    photos = clusters(labels, 0.05)
    assert softmax(head(photos, labels, len(counts))(photos)).max(axis=1).min() > 0.9


def test_neighbours_carry_two_labels_a_class_further():
    truth = np.arange(900) % 3
    plain = clusters(truth, 0.3)
    before, after = (
        np.mean(head(rows[:6], truth[:6], 3)(rows).argmax(axis=1) == truth)
        for rows in (plain, among_neighbours(plain, 3))
    )
    assert after > before + 0.05


def test_a_teacher_that_was_right_on_a_few_photos_still_shows_which_others_it_doubts():
    labels = np.arange(15) % 3
    logits = np.array([[30.0, 0, 0], [0, 12, 0], [0, 0, 20]])
    sure, doubted, between = shares = judge(clusters(labels, 0.05), labels, 3).confidences(logits)
    assert doubted + 0.01 < between < sure - 0.01 and 0.92 < shares.mean() <= 16 / 17
