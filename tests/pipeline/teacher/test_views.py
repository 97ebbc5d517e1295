import numpy as np

from pipeline.teacher.views import Views, random_views, whole_views

ROWS, COLUMNS = np.indices((60, 90))
RAMP = np.stack([4 * ROWS, 2 * COLUMNS, ROWS + COLUMNS], axis=2).astype(np.uint8)


def test_a_whole_view_is_the_photo():
    assert (Views(whole_views(np.array([1])), [255 - RAMP, RAMP], (60, 90))[:1] == RAMP).all()


def test_a_view_shows_the_same_scene_whatever_size_its_photos_are_stored_at():
    views, photos = random_views(np.arange(2), 40, np.random.default_rng(0)), [RAMP, 255 - RAMP]
    larger = [photo.repeat(3, axis=0).repeat(3, axis=1) for photo in photos]
    small, large = (Views(views, stored, (20, 30))[:].astype(int) for stored in (photos, larger))
    assert np.abs(small - large).mean() < 2 < np.abs(small - small[::-1]).mean() / 10


def test_views_come_from_the_given_photos_alone_and_from_each_as_often():
    views = random_views(np.array([2, 5, 7]), 30, np.random.default_rng(0))
    assert set(views["photos"].flat) == {2, 5, 7}
    assert np.bincount(views["photos"][:, 0])[[2, 5, 7]].tolist() == [10, 10, 10]
