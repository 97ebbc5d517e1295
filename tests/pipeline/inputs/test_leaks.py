"""What belongs together stays in one split, or is left out of training."""

import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pipeline.config.schema import Config
from pipeline.data.entry import SPLITS, Entry
from pipeline.data.people import plainly_named
from pipeline.data.store import load_split
from pipeline.inputs.image.decoding import Framing
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.spooling import SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.sound.kind import KIND
from pipeline.inputs.storing import store
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.listing import list_dataset
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, encode, noise, store_photos, write
from tests.pipeline.inputs.signal.made import hiss, write_sound

PEOPLE = ["anna", "ben", "chen", "dara", "eli"]
SIGNAL = SignalFormat(8000, 800, "log_mel")


def photo(key, side=96):
    return Image.fromarray(noise(key, (6, 6))).resize((side, side), Image.Resampling.BICUBIC)


def clips(folder, names, seconds=0.1):
    for name in names:
        write_sound(
            folder / name,
            hiss(np.random.default_rng(zlib.crc32(f"{folder.name}{name}".encode())), seconds, 0.1),
        )
    return folder


def said_by(people, prefix="", takes=3):
    return [
        f"{prefix}{word}/{who}_{n:02}.wav" for word in ("on", "off") for who in people for n in range(takes)
    ]


def stored(folder, read=KIND.read_all, **keys):
    config = Config.model_validate({"data": {"path": folder, **keys}})
    dataset, out, frames = list_dataset(config), folder.parent, frames_of(SIGNAL)
    if dataset.labelled.kind == "image":
        record = store_photos(dataset, Framing((32, 32), (32, 32), "rgb", "crop"), out, config.data)
    else:
        assert KIND.format_of(config.input, dataset.labelled).rate_hz == SIGNAL.rate_hz
        spool = SignalSpool(Store(out, SIGNAL), read, (1, frames.count(SIGNAL.window), frames.levels))
        record = store(dataset, spool, config.data, 0, out)
    return record.model_copy(update={"folder": out})


def people_of(record, splits=SPLITS):
    return [set(record.split(split).groups) for split in splits]


@pytest.mark.parametrize(("side", "quality", "gain"), [(96, 30, 0), (48, 80, 0), (200, 90, 12)])
def test_a_test_photo_that_was_saved_again_is_left_out_of_training(side, quality, gain, tmp_path):
    names = class_folders("train/", nut=5, pin=5) + class_folders("test/", nut=1, pin=1)
    again = photo("test/nut/0.png", side).point(lambda level: level + gain)
    files = {name: encode(photo(name)) for name in names} | {
        "train/nut/sent.jpg": encode(again, "JPEG", quality=quality)
    }
    record = stored(write(tmp_path / "data", files))
    assert record.count("train") + record.count("val") == 10
    assert "flatter its score: train/nut/sent.jpg" in str(record.warnings)


def test_near_copies_are_drawn_together(tmp_path):
    files = {
        f"{name}.{quality}.jpg": encode(photo(name), "JPEG", quality=quality)
        for name in class_folders(nut=10, pin=10)
        for quality in (40, 90)
    }
    record = stored(write(tmp_path / "data", files))
    assert [len({name[:5] for name in record.split(split).names}) for split in SPLITS] == [16, 2, 2]


@pytest.mark.parametrize("scene", ["still", "fabric", "small things", "drifting light"])
def test_other_photos_of_a_fixed_camera_are_no_copies(scene, tmp_path):
    def shot(name, number):
        pixels = np.asarray(photo(name[:-6])) * 0.5 + noise(name, (96, 96)) / 32
        if scene == "fabric":
            pixels = noise(name, (96, 96)) / 4 + number % 3 * 60
        if scene == "small things":
            pixels = np.asarray(photo(number % 4)) * 0.5
            pixels[number * 4 : number * 4 + 6, 40:46] = 255
        if scene == "drifting light":
            pixels = np.asarray(photo(0)) * np.linspace(0.3, 0.3 + number / 40, 96)[:, None]
        return encode(pixels.astype(np.uint8))

    names = class_folders(nut=10, pin=10)
    record = stored(write(tmp_path / "data", {name: shot(name, n) for n, name in enumerate(names)}))
    assert (record.findings["duplicates"], record.count("train")) == (0, 16)


@pytest.mark.parametrize(
    ("form", "first"),
    [
        ("{label}/{name}_{take:02}.wav", "anna"),
        ("{label}/{take}_{name}_{label}.wav", "anna"),
        ("{label}/{name}/take{take}.wav", "anna"),
        ("{label}/{number}a7c2a8d_nohash_{take}.wav", "0a7c2a8d"),
        ("{label}/exp{take}_User{number:02}.csv", "user00"),
        ("{label}/p{number}_t{take}.csv", "p0"),
        ("{label}/{label}_{number}{take}.wav", None),
        ("{label}/{number}_{take}.wav", None),
        ("{label}/{label}.9f3{take}.s{number}.wav", None),
        ("{label}/take{number}_{side}.wav", None),
        ("{label}/{label}{name}_{take}.wav", None),
    ],
)
def test_people_are_found_only_where_the_names_plainly_have_them(form, first):
    entries = [
        Entry(form.format(label=label, name=name, number=number, take=take, side=side), label, None)
        for label in ("stop", "go")
        for number, name in enumerate(PEOPLE)
        for take, side in enumerate(["left", "right"])
    ]
    whose = plainly_named(entries, 2)
    assert (whose and whose(entries[0].name)) == first
    assert not whose or len({whose(entry.name) for entry in entries}) == len(PEOPLE)


def test_speakers_stay_whole_and_are_named_unless_data_group_is_none(tmp_path):
    record = stored(clips(tmp_path / "data", said_by(PEOPLE)))
    train, val, test = people_of(record)
    assert sorted([*train, *val, *test]) == PEOPLE and record.grouped
    assert record.reading["In test"] == test.pop() and "data.group=none" in record.reading["Split"]
    record = stored(tmp_path / "data", group="none")
    assert (record.count("test"), record.grouped) == (4, False)


def test_of_two_speakers_the_test_gets_one(tmp_path):
    record = stored(clips(tmp_path / "data", said_by(PEOPLE[:2])))
    train, val, test = people_of(record)
    assert train == val != test and len(test) == 1
    assert "for validation by recording" in record.grouping


@pytest.mark.parametrize("people", [2, 4])
def test_the_people_in_one_recording_are_split_whole_and_not_by_time(people, tmp_path):
    def by_several(listing, signal):
        for entries, recording in KIND.read_all(listing, signal):
            (whole,) = recording.stretches
            parts = zip(np.split(whole.samples, people), PEOPLE, strict=False)
            yield (
                entries,
                replace(recording, stretches=[whole._replace(samples=p, group=who) for p, who in parts]),
            )

    train, val, test = people_of(stored(clips(tmp_path / "data", ["on/1.wav", "off/1.wav"], 4), by_several))
    assert len(test) == 1 and not test & (train | val) and (train == val) == (people == 2)


def test_a_person_in_the_users_test_split_is_left_out_of_training_or_refused(tmp_path):
    clips(
        tmp_path / "data", said_by(PEOPLE[:4], "train/") + said_by(["eli"], "test/") + ["train/on/eli_9.wav"]
    )
    record = stored(tmp_path / "data")
    assert people_of(record)[2] == {"eli"} and "eli" not in set.union(*people_of(record)[:2])
    assert "train/on/eli_9.wav" in str(record.warnings)
    clips(tmp_path / "data", ["test/on/ben_9.wav"])
    with pytest.raises(Error, match=r"shares ben, eli with .* data\.group=none"):
        stored(tmp_path / "data", group="^[a-z]+")


@pytest.mark.parametrize("group", [None, "^[^_]+"])
def test_negatives_and_background_are_held_out_exactly_when_their_group_is(group, tmp_path):
    others = {
        key: clips(tmp_path / key, [f"{who}_1.wav" for who in PEOPLE]) for key in ("negatives", "background")
    }
    record = stored(clips(tmp_path / "data", said_by(PEOPLE, takes=1)), group=group, **others)
    train, val, test, unknown = people_of(record, [*SPLITS, "unknown"])
    assert unknown == val | test and not train & unknown
    assert record.negatives == len(Store(tmp_path, SIGNAL).windows("background")) == 3


def test_data_group_names_what_it_does_not_match(tmp_path):
    clips(tmp_path / "data", [*said_by(PEOPLE, takes=1), "on/lone.wav"])
    assert "stands alone: on/lone.wav" in str(stored(tmp_path / "data", group="^(.+)_").warnings)
    with pytest.raises(Error, match="matches no file's name"):
        stored(tmp_path / "data", group="^x")


def test_validation_keeps_a_file_that_is_listed_for_training_too(tmp_path):
    names = [f"{word}{number}.wav" for word in ("on", "off") for number in range(4)]
    rows = [f"{name},{name[:-5]},{'val' * ('3' in name)}\n" for name in names]
    write(
        clips(tmp_path / "data", names), {"l.csv": "".join(["file,label,split\n", *rows, "on0.wav,on,val"])}
    )
    record = stored(tmp_path / "data")
    assert ["on0.wav" in record.split(split).names for split in SPLITS] == [False, True, False]


def test_a_background_of_labelled_clips_is_refused_with_the_files(tmp_path):
    data = clips(tmp_path / "data", said_by(PEOPLE, takes=1))
    write(tmp_path / "room", {"noise.wav": (data / "on/ben_00.wav").read_bytes()})
    with pytest.raises(
        Error, match=r"data\.background that copy a labelled one: noise\.wav\. Give other files"
    ):
        stored(data, background=tmp_path / "room")


def test_a_split_that_was_stored_without_groups_counts_each_recording_as_one(tmp_path):
    stored(clips(tmp_path / "data", said_by(PEOPLE, takes=1), 0.3))
    (tmp_path / "test-origins.json").unlink()
    test = load_split(tmp_path, "test")
    assert len(test.groups) == 10 and len(set(test.groups)) == 2


def test_the_end_of_a_lone_long_negative_is_held_out(tmp_path):
    negatives = clips(tmp_path / "talk", ["radio.wav"], seconds=10)
    record = stored(clips(tmp_path / "data", said_by(PEOPLE)), negatives=negatives)
    trained, held_out = (Store(tmp_path, SIGNAL).windows(split)[-1] for split in ("train", "unknown"))
    assert record.unknown and held_out["first"] - trained["end"] == SIGNAL.window
    assert held_out["end"] - held_out["first"] == 1.5 * SIGNAL.rate_hz


def test_negatives_that_are_the_background_too_lend_it_only_what_trains(tmp_path):
    noises = clips(tmp_path / "noises", ["radio.wav"], seconds=10)
    stored(clips(tmp_path / "data", said_by(PEOPLE)), negatives=noises, background=noises)
    trained, mixed = (Store(tmp_path, SIGNAL).windows(split)[-1] for split in ("train", "background"))
    assert mixed["end"] - mixed["first"] == trained["end"] - trained["first"] < 8.5 * SIGNAL.rate_hz


def test_a_fixed_cameras_empty_scene_is_no_copy_of_the_scene_with_a_small_thing_in_it(tmp_path):
    for seed, name in enumerate(["nut", "bolt", "empty"] * 10):
        scene = np.array(photo("belt"), float) + np.random.default_rng(seed).normal(0, 1, (96, 96, 3))
        scene[2 * seed : 2 * seed + 3, 40:43] += 60 * (name != "empty")
        folder = tmp_path / (name if name == "empty" else f"data/{name}")
        write(folder, {f"{seed}.png": encode(scene.clip(0, 255).astype(np.uint8))})
    record = stored(tmp_path / "data", negatives=tmp_path / "empty")
    assert record.negatives + record.unknown == 10


@pytest.mark.parametrize(
    ("name", "column", "cell"),
    [
        ("{who}_{word}{take}.wav", "device", "pixel"),
        ("user{number}_{word}{take}.wav", "session", "{take}"),
        ("{word}{take}_p{number}.wav", "note", "-"),
        ("{who}_{word}_s{take}.wav", "note", "-"),
        ("{number}_{word}_speaker{take}.wav", "speaker", "{who}"),
        ("{number}{take}{word}.wav", "speaker", "{spelt}"),
    ],
)
def test_no_column_or_spelling_puts_a_person_on_both_sides(name, column, cell, tmp_path):
    rows, people = [], {}
    for number, who in enumerate(PEOPLE):
        for word, spelt in (("on", f"0{number}"), ("off", f"{number}.0")):
            for take in range(3):
                values = {"who": who, "number": number, "word": word, "take": take, "spelt": spelt}
                people[name.format(**values)] = who
                rows.append(f"{name},{word},{cell}\n".format(**values))
    (clips(tmp_path / "data", people) / "labels.csv").write_text(f"file,label,{column}\n{''.join(rows)}")
    record = stored(tmp_path / "data")
    sides = [{people[origin.file] for origin in record.split(split).origins} for split in SPLITS]
    assert list(map(len, sides)) == [3, 1, 1]


@pytest.mark.parametrize("name", ["{word}/{place}_{who}.wav", "{word}/{who}_{place}.wav"])
def test_a_place_beside_a_name_is_not_the_person(name, tmp_path):
    places = ("kitchen", "car", "office", "street", "yard", "hall")
    names = [name.format(word=w, place=p, who=who) for w in ("on", "off") for p in places for who in PEOPLE]
    sides = people_of(stored(clips(tmp_path / "data", names)))
    assert sorted(who for side in sides for who in side) == PEOPLE


def test_names_with_two_sorts_of_recurring_words_are_refused(tmp_path):
    names = [
        f"{word}/{room}_{who}.wav" for word in ("on", "off") for room in ("pixel", "nokia") for who in PEOPLE
    ]
    with pytest.raises(Error, match=r"could be nokia, pixel, or else anna.*data\.group"):
        stored(clips(tmp_path / "data", names))


def test_a_person_who_is_drawn_for_the_test_leaves_the_users_validation_split(tmp_path):
    record = stored(clips(tmp_path / "data", said_by(PEOPLE, "train/") + said_by(PEOPLE, "val/", takes=1)))
    train, val, test = people_of(record)
    assert len(test) == 1 and train == val == set(PEOPLE) - test
