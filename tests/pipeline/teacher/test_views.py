import numpy as np

from pipeline.teacher.views import Views, random_views, seeds_of, whole_views

ROWS, COLUMNS = np.indices((60, 90))
RAMP = np.stack([4 * ROWS, 2 * COLUMNS, ROWS + COLUMNS], axis=2).astype(np.uint8)


def test_a_whole_view_is_the_photo():
    assert (Views(whole_views(np.array([1])), [255 - RAMP, RAMP], (60, 90))[:1] == RAMP).all()


def test_a_view_shows_the_same_scene_whatever_size_its_photos_are_stored_at():
    views, photos = random_views(np.arange(2), seeds_of("ab", 0), 40), [RAMP, 255 - RAMP]
    larger = [photo.repeat(3, axis=0).repeat(3, axis=1) for photo in photos]
    small, large = (Views(views, stored, (20, 30))[:].astype(int) for stored in (photos, larger))
    assert np.abs(small - large).mean() < 2 < np.abs(small - small[::-1]).mean() / 10


def test_a_turned_view_keeps_its_shape_and_middle_in_gray_too():
    view, photo = whole_views(np.array([0])), RAMP[:41, :41, :1]
    view["turn"] = 90
    assert (Views(view, [photo], (41, 41))[:1] == np.rot90(photo)).all()


def test_views_come_from_the_given_photos_alone_and_from_each_as_often():
    views = random_views(np.array([2, 5, 7]), seeds_of("abc", 0), 30)
    assert set(views["photos"].flat) == {2, 5, 7}
    assert np.bincount(views["photos"][:, 0])[[2, 5, 7]].tolist() == [10, 10, 10]


def test_added_photos_leave_the_others_their_windows_and_most_of_their_blends():
    def views_of(count, seed=0):
        views = random_views(np.arange(count), seeds_of(map(str, range(count)), seed), 20 * count)
        views["photos"][views["shares"] == 0] = -1
        return {view.tobytes() for view in views}

    before = views_of(100)
    assert len(before) == 2000 and before.isdisjoint(views_of(100, seed=1))
    assert 60 < len(before - views_of(110)) < 120, "half are blends, and one in eleven takes a new photo"
