from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.data.entry import Entry
from pipeline.data.grouping import grouping_of
from pipeline.data.splitting import Sample, assign
from pipeline.inputs.kinds import KINDS
from stm32_export.errors import Error


def picture(name, label, content=None, split=None):
    content = name if content is None else str(content)
    return Sample(Entry(name, label, split, content), content.encode())


def pictures(**counts):
    return [picture(f"{label}{number}", label) for label, count in counts.items() for number in range(count)]


def sides(members, seed=0, val=None, test=None):
    splits, _ = assign(members, seed, val, test, by_group=False)
    return {member.entry.name: split for split, chosen in splits.items() for member in chosen}


def test_each_class_gives_its_share_and_a_small_one_still_reaches_every_split():
    tally = Counter((name[0], split) for name, split in sides(pictures(a=200, b=3, c=1)).items())
    assert [[tally[label, split] for split in ("train", "val", "test")] for label in "abc"] == [
        [160, 20, 20],
        [1, 1, 1],
        [1, 0, 0],
    ]


def test_validation_stops_at_two_thousand_images_unless_a_fraction_is_set():
    many = pictures(a=12_000, b=12_000)
    assert Counter(sides(many).values()) == {"train": 19_600, "val": 2_000, "test": 2_400}
    assert Counter(sides(many, val=0.25, test=0.5).values()) == {"train": 6_000, "val": 6_000, "test": 12_000}


def test_the_seed_decides_the_split_and_the_order_of_files_does_not():
    members = pictures(a=50, b=50)
    assert sides(members, seed=0) == sides(members[::-1], seed=0) != sides(members, seed=1)


def test_a_new_photo_moves_at_most_two_others():
    for count in range(10, 60):
        before, after = sides(pictures(a=count, b=20)), sides(pictures(a=count + 1, b=20))
        assert sum(after[name] != side for name, side in before.items()) <= 2


@pytest.mark.parametrize("form", ["{0:04}_jpg.rf.{1}f3.jpg", "{0:04}.5ec9.s{1}.wav", "1-{0:02}-{2}.ogg"])
def test_the_files_made_from_one_take_stay_together(form):
    members = [picture(form.format(take, part, "ABC"[part]), "a") for take in range(20) for part in range(3)]
    assert len({(name[:4], side) for name, side in sides(members).items()}) == 20


def test_fractions_that_leave_nothing_to_train_on_are_refused():
    with pytest.raises(Error, match="leave nothing"):
        sides(pictures(a=10), val=0.95)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 12), st.sampled_from([None, "train", "test"])))
)
def test_no_picture_is_on_two_sides_and_none_is_lost(rows):
    members = [picture(str(number), *row) for number, row in enumerate(rows)]
    splits, leaked = assign(members, 0, None, None, by_group=False)
    assert sorted(sum(splits.values(), leaked)) == sorted(members)
    placed = {(member.content, split) for split, chosen in splits.items() for member in chosen}
    assert len(placed) == len({member.content for member in members})
    assert {member for member in members if member.entry.split == "test"} <= set(splits["test"])


def speakers(count, classes="abc", each=3):
    return [
        picture(f"{label}/s{speaker}_{take}.wav", label)
        for speaker in range(count)
        for label in classes
        for take in range(each)
    ]


def group_sides(members, pattern="^([^_]+)_"):
    splits, _ = assign(
        grouping_of(members, pattern, KINDS["sound"]).marked(members), 0, None, None, by_group=True
    )
    return {(member.entry.name[2:].partition("_")[0], split) for split in splits for member in splits[split]}


def test_a_group_stays_on_one_side_across_classes_and_each_side_gets_its_share():
    assert Counter(side for _, side in group_sides(speakers(20))) == {"train": 16, "val": 2, "test": 2}
    assert Counter(side for _, side in group_sides(speakers(3))) == {"train": 1, "val": 1, "test": 1}


def test_groups_that_share_a_copy_stay_together():
    members = speakers(20) + [picture(f"a/s{n}_copy.wav", "a", n // 2) for n in range(20)]
    side_of = dict(group_sides(members))
    assert len(group_sides(members)) == 20 and set(side_of.values()) == {"train", "val", "test"}
    assert all(side_of[f"s{n}"] == side_of[f"s{n + 1}"] for n in range(0, 20, 2))
