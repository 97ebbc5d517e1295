import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from pipeline.data.splitting import Sample, assign
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, encode, noise, write
from tests.pipeline.tasks.find import formats
from tests.pipeline.tasks.find.formats import FORMATS, OBJECTS, photos, voc, voc_file

IN_SHARES = {
    "a.png": [["bolt", 0.5, 0.25, 0.9, 0.75], ["nut", 0.1, 0.1, 0.3, 0.4]],
    "b.png": [["bolt", 0, 0.5, 0.25, 1], ["nut", 0.75, 0, 1, 0.3]],
    "c.png": [],
}


def objects(listing):
    return {entry.name.rpartition("/")[2]: json.loads(entry.truth) for entry in listing.entries}


def noted(listing, *words):
    return any(all(word in note for word in words) for note in listing.notes)


@pytest.mark.parametrize("export", FORMATS)
def test_one_set_gives_the_same_objects_in_every_format(export, tmp_path):
    listing = scan(write(tmp_path, export()))
    assert (listing.task, listing.classes, objects(listing)) == ("find", ["bolt", "nut"], IN_SHARES)
    assert noted(listing, "for empty", "c.png")
    assert not noted(listing, "Left out")


def test_an_archive_or_the_file_of_annotations_serves_as_the_data(tmp_path):
    folder = write(tmp_path / "set", formats.create_ml() | formats.csv_of_corners())
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")
    for path in (archive, folder / "boxes.csv", folder / "_annotations.createml.json"):
        assert objects(scan(path)) == IN_SHARES


def test_a_classifiers_data_with_other_files_beside_it_is_not_taken_for_boxes(tmp_path):
    write(tmp_path, class_folders(cat=2, dog=2))
    others = {"cat/0.txt": "2 cats", "cat/0.json": '{"id": 1}', "a.xml": "<a", "b.json": '[{"id": 1}, 2]'}
    assert scan(write(tmp_path, others)).task == "classify"
    with pytest.raises(Error, match="photos with boxes or points"):
        scan(tmp_path, task="find")


def test_a_few_annotations_among_class_folders_need_the_task_named(tmp_path):
    write(
        write(tmp_path, class_folders(cat=2, dog=2)),
        {"cat/0.xml": voc_file("0.png", [("eye", 1, 1, 3, 3)], (8, 6))},
    )
    assert (scan(tmp_path).classes, scan(tmp_path, task="find").classes) == (["cat", "dog"], ["eye"])


def stored_on_its_side(orientation):
    """A white block on black as it is stored, and its box in shares once Pillow has turned that upright."""
    pixels = np.zeros((40, 80, 3), np.uint8)
    pixels[4:16, 48:72] = 255
    image, exif = Image.fromarray(pixels), Image.Exif()
    exif[0x0112] = image.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(image)
    return encode(pixels, "JPEG", exif=exif), upright.size, upright.getbbox()


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("tool_turns_it", [True, False])
def test_boxes_lie_on_the_objects_of_a_rotated_photo(orientation, tool_turns_it, tmp_path):
    files = {}
    for name, its_orientation in (("tells", 6), ("photo", orientation)):
        files[f"{name}.jpg"], size, box = stored_on_its_side(its_orientation)
        drawn = ([("block", *box)], size) if tool_turns_it else ([("block", 48, 4, 72, 16)], (80, 40))
        files[f"{name}.xml"] = voc_file(name, *drawn)
    listing = scan(write(tmp_path, files))
    assert objects(listing)["photo.jpg"][0][1:] == pytest.approx(np.divide(box, size * 2))
    assert noted(listing, "EXIF", "photo.jpg") != tool_turns_it


def test_a_photo_with_no_annotation_is_left_out_by_name(tmp_path):
    files = formats.yolo()
    del files["labels/c.txt"]
    listing = scan(write(tmp_path, files))
    assert set(objects(listing)) == {"a.png", "b.png"}
    assert noted(listing, "no annotation", "images/c.png")


@pytest.mark.parametrize("export", [voc, formats.yolo, formats.coco, formats.csv_of_corners])
def test_an_annotation_whose_photo_is_missing_is_named(export, tmp_path):
    listing = scan(write(tmp_path, {name: it for name, it in export().items() if not name.endswith("b.png")}))
    assert noted(listing, "the data lacks", "b.")
    assert set(objects(listing)) == {"a.png", "c.png"}


def test_annotations_without_their_photos_are_refused(tmp_path):
    with pytest.raises(Error, match=r"Most annotated photos are not in.*a\.png"):
        scan(write(tmp_path, {"instances.json": json.dumps(formats.coco_content())}) / "instances.json")


def test_a_photo_that_was_scaled_afterwards_keeps_its_boxes_and_is_named(tmp_path):
    listing = scan(write(tmp_path, voc() | {"JPEGImages/a.png": encode(noise(0, (20, 40)))}))
    assert objects(listing) == IN_SHARES
    assert noted(listing, "a.png (40x20, but 80x40 in Annotations/a.xml)")


@pytest.mark.parametrize(
    ("export", "stated"), [(formats.labelme, "80x40"), (formats.create_ml, "objects beyond")]
)
def test_a_photo_of_another_shape_is_refused(export, stated, tmp_path):
    with pytest.raises(Error, match=f"a.png is 30x30, but .* has {stated}"):
        scan(write(tmp_path, export() | {"a.png": encode(noise(0, (30, 30)))}))


def test_two_files_that_disagree_are_refused(tmp_path):
    with pytest.raises(Error, match=r"a\.xml and boxes\.csv give different objects for a\.png"):
        scan(write(tmp_path, formats.csv_of_corners() | {"a.xml": voc_file("a.png", OBJECTS["b.png"])}))


def test_a_box_outside_the_photo_or_drawn_twice_is_named(tmp_path):
    boxes = [
        *OBJECTS["a.png"],
        OBJECTS["a.png"][0],
        ("nut", 90, 0, 99, 9),
        ("nut", 80, 0, 95, 9),
        ("nut", -9, 0, 0, 9),
    ]
    listing = scan(write(tmp_path, voc() | {"Annotations/a.xml": voc_file("a.png", boxes)}))
    assert objects(listing) == IN_SHARES
    assert noted(listing, "wholly outside", "a.png") and noted(listing, "twice", "a.png")


@pytest.mark.parametrize(
    ("export", "name", "content", "cause"),
    [
        (voc, "Annotations/a.xml", "<annotation><object>", "no element found"),
        (voc, "Annotations/a.xml", voc_file("a.png", [("nut", 1, 2, "nan", 4)]), "finite"),
        (voc, "Annotations/a.xml", voc_file("a.png", [("", 1, 2, 3, 4)]), "no class"),
        (formats.coco, "annotations/instances.json", '{"annotations": [{"bbox": [', "Expecting"),
        (
            formats.yolo,
            "labels/a.txt",
            "0 .5 .5 .1 .1\n2 .5 .5 .1 .1",
            "line 2: there is no class 2 in data.yaml",
        ),
        (formats.yolo, "labels/a.txt", "0 40 20 8 8", "pixels"),
        (formats.yolo, "labels/a.txt", "0 .5 .5", "line 1"),
        (formats.cvat, "annotations.xml", "<annotations><track/></annotations>", "CVAT for images"),
        (photos, "boxes.csv", "file,class,x,y\na.png,nut,3,high", "line 2 has '3', 'high'"),
    ],
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(export, name, content, cause, tmp_path):
    with pytest.raises(Error, match=f"{name}: .*{cause}"):
        scan(write(tmp_path, export() | {name: content}))


def test_photos_whose_objects_are_not_all_marked_are_left_out(tmp_path):
    content = formats.coco_content()
    content["annotations"][0]["iscrowd"] = 1
    crowded = scan(write(tmp_path / "coco", photos() | {"coco.json": json.dumps(content)}))
    assert "a.png" not in objects(crowded) and noted(crowded, "crowd", "a.png")

    tasks = json.loads(formats.label_studio()["project-3.json"])
    tasks[2]["annotations"][0]["was_cancelled"] = True
    tasks[0]["annotations"].insert(0, {"result": []})
    skipped = scan(write(tmp_path / "studio", photos() | {"tasks.json": json.dumps(tasks)}))
    assert objects(skipped) == {name: IN_SHARES[name] for name in ("a.png", "b.png")}
    assert noted(skipped, "skipped", "c.png") and noted(skipped, "latest", "a.png")


_TURNED = formats.region("nut", 40, 10, 60, 26) | {"rotation": 90}
_HALVES = [[[24, 10], [30, 12], [26, 20]], [[34, 20], [40, 30], [36, 22]]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.xml",
            formats.cvat_file(
                {"a.png": '<box label="nut" xtl="22" ytl="12" xbr="42" ybr="28" rotation="90"/>'}
            ),
        ),
        (
            "a.xml",
            formats.cvat_file(
                {"a.png": '<ellipse label="nut" cx="32" cy="20" rx="8" ry="10"/><tag label="x"/>'}
            ),
        ),
        ("a.xml", formats.cvat_file({"a.png": '<polygon label="nut" points="24,10;40,12;30,30"/>'})),
        ("t.json", json.dumps([formats.label_studio_task("a.png", _TURNED)])),
        (
            "a.json",
            formats.labelme_file("a.png", [{"label": "nut", "group_id": 1, "points": p} for p in _HALVES]),
        ),
    ],
)
def test_other_shapes_become_the_box_around_them(name, content, tmp_path):
    listing = scan(write(tmp_path, photos() | {name: content}))
    assert objects(listing) == {"a.png": [["nut", 0.3, 0.25, 0.5, 0.75]]}


@pytest.mark.parametrize(("heading", "sides"), [("image,x,y", ""), ("image,x,y,width,height", ",80,40")])
def test_a_point_stands_for_a_square_as_wide_as_points_lie_apart(heading, sides, tmp_path):
    listing = scan(
        write(tmp_path, photos() | {"points.csv": f"{heading}\na.png,20,20{sides}\na.png,28,20{sides}"})
    )
    assert objects(listing) == {"a.png": [["object", 0.2, 0.4, 0.3, 0.6], ["object", 0.3, 0.4, 0.4, 0.6]]}


def test_splits_come_from_folders_file_names_and_lists(tmp_path):
    def splits(folder, files):
        return [(entry.name, entry.split) for entry in scan(write(tmp_path / folder, files)).entries]

    content, (photo, other, _) = json.dumps(formats.coco_content()), photos().values()
    files = {f"annotations/instances_{name}.json": content for name in ("train2017", "val2017")}
    found = splits("coco", files | photos("train2017/") | photos("val2017/"))
    assert found == [(f"{split}2017/{name}", split) for split in ("train", "val") for name in OBJECTS]

    listed = splits("voc", voc() | {"ImageSets/Main/train.txt": "a\nc\n", "ImageSets/Main/test.txt": "b\n"})
    assert [split for _, split in listed] == ["train", "test", "train"]

    line = "0 .5 .5 .1 .1"
    files = {"images/train/1.png": photo, "images/val/1.png": other, "images/train/2.png": other}
    files |= {"labels/train/1.txt": line, "labels/val/1.txt": line, "labels/val/2.txt": line}
    assert splits("yolo", files) == [("images/train/1.png", "train"), ("images/val/1.png", "val")]


def test_roboflows_copies_of_a_photo_stay_in_one_split_whatever_they_show(tmp_path):
    files = {}
    for number, copy in np.ndindex(12, 3):
        name = f"p{number}_jpg.rf.{copy}f"
        files[f"{name}.png"] = encode(noise(name))
        files[f"{name}.txt"] = ["0 .5 .5 .2 .2", "", f"{number % 2} .5 .5 .2 .2"][copy]
    samples = [Sample(entry, entry.digest.encode()) for entry in scan(write(tmp_path, files)).entries]
    splits, _ = assign(samples, 0, 0.25, 0.25, by_group=False)
    originals = [{sample.entry.name.partition(".")[0] for sample in split} for split in splits.values()]
    assert all(originals) and sum(map(len, originals)) == 12


def test_a_class_that_only_the_test_photos_have_is_refused(tmp_path):
    files = {f"train/{name}": it for name, it in voc().items()} | photos("test/")
    with pytest.raises(Error, match=r"'nuts' of test/a\.png is in no training photo.*nut"):
        scan(write(tmp_path, files | {"test/a.xml": voc_file("a.png", [("nuts", 1, 1, 9, 9)])}))


def test_data_classes_merges_and_drops_objects(tmp_path):
    write(tmp_path, voc())
    merged, one = (scan(tmp_path, classes=some) for some in ({"part": ["nut", "bolt"]}, {"nut": ["nut"]}))
    assert (merged.classes, len(objects(merged)["a.png"])) == (["part"], 2)
    assert (one.classes, objects(one)["a.png"]) == (["nut"], IN_SHARES["a.png"][1:])


LINE = "0 .5 .5 .1 .1"


def test_the_splits_that_an_export_states_are_kept(tmp_path):
    def splits(folder, files):
        return [entry.split for entry in scan(write(tmp_path / folder, files)).entries]

    files = {f"images/day{n}/{n}.png": encode(noise(n)) for n in range(3)}
    files |= {f"labels/day{n}/{n}.txt": LINE for n in range(3)}
    stated = "names: [nut]\ntrain: [./images/day1]\nval: ../images/day2/\ntest: /home/anna/images/day0\n"
    assert splits("yaml", files | {"data.yaml": stated}) == ["test", "train", "val"]
    assert splits("auto", files | {"autosplit_val.txt": "./images/day1/1.png"}) == [None, "val", None]

    box = '<box label="nut" xtl="1" ytl="1" xbr="4" ybr="4"/>'
    images = "".join(f'<image name="1.png" subset="{subset}">{box}</image>' for subset in ("Test", "Train"))
    files = {f"images/{subset}/1.png": encode(noise(subset)) for subset in ("Test", "Train")}
    assert splits("cvat", files | {"annotations.xml": f"<annotations>{images}</annotations>"}) == [
        "test",
        "train",
    ]


def test_a_copy_of_a_test_photo_that_roboflow_put_in_training_is_left_out(tmp_path):
    names = ["train/p_jpg.rf.a", "train/q_jpg.rf.b", "train/r_jpg.rf.c", "test/p_jpg.rf.d"]
    files = {f"{name}.png": encode(noise(name)) for name in names} | {f"{name}.txt": LINE for name in names}
    listing = scan(write(tmp_path, files))
    assert len(listing.entries) == 3 and noted(listing, "Left out", "train/p_jpg.rf.a.png")


def test_the_annotation_of_a_lost_photo_does_not_land_on_a_namesake(tmp_path):
    files = photos("day1/") | photos("day2/") | {f"day1/{n[0]}.xml": voc_file(n, OBJECTS[n]) for n in OBJECTS}
    del files["day1/a.png"]
    listing = scan(write(tmp_path, files), task="find")
    assert set(objects(listing)) == {"b.png", "c.png"} and noted(listing, "the data lacks", "day1/a.xml")


@pytest.mark.parametrize("uploaded", ["1a2b3c4d-belt_1", "1a2b3c4d__belt_1"])
def test_label_studios_names_find_their_photos(uploaded, tmp_path):
    files = {"images/belt (1).png": encode(noise(0)), f"labels/{uploaded}.txt": LINE}
    assert list(objects(scan(write(tmp_path, files)))) == ["belt (1).png"]


def test_a_column_that_may_be_the_class_is_not_passed_over(tmp_path):
    with pytest.raises(Error, match=r"no column is headed class.*'moth' under insect"):
        scan(write(tmp_path, photos() | {"points.csv": "file,insect,x,y\na.png,moth,5,5\n"}))


def table_of(tmp_path, text, *names, file="boxes.csv"):
    pictures = {name: encode(noise(seed)) for seed, name in enumerate(names)}
    return scan(write(tmp_path, pictures | {file: text}), task="find")


@pytest.mark.parametrize(
    ("splits", "message"),
    [(("train", "holdout"), "'holdout' is not a split"), (("train", "test"), "several splits: train, test")],
)
def test_a_split_that_a_table_does_not_settle_is_refused(splits, message, tmp_path):
    rows = "".join(f"a.png,nut,{2 + at},2,{split}\n" for at, split in enumerate(splits))
    with pytest.raises(Error, match=message):
        table_of(tmp_path, f"file,class,x,y,split\n{rows}", "a.png")


@pytest.mark.parametrize("file", ["train_labels.csv", "train_test_labels.csv"])
def test_a_tables_name_does_not_move_the_test_folder_into_training(file, tmp_path):
    text = "file,class,x,y\ntrain/a.png,nut,2,2\ntest/b.png,nut,3,3\n"
    listing = table_of(tmp_path, text, "train/a.png", "test/b.png", file=file)
    assert {e.name: e.split for e in listing.entries} == {"train/a.png": "train", "test/b.png": "test"}


def test_four_corners_become_the_box_around_them(tmp_path):
    four = table_of(
        tmp_path / "4", "file,class,x1,y1,x2,y2,x3,y3,x4,y4\na.png,nut,1,2,5,1,6,4,2,5\n", "a.png"
    )
    assert objects(four) == objects(
        table_of(tmp_path / "2", "file,class,x1,y1,x2,y2\na.png,nut,1,1,6,5\n", "a.png")
    )


@pytest.mark.parametrize(
    "annotations",
    [
        {"boxes.csv": "file,class,x,y\n" + "".join(f"images/day1/{n}.png,nut,2,2\n" for n in (1, 2, 3))},
        {f"labels/day1/{n}.txt": "0 0.5 0.5 0.2 0.2" for n in (1, 2, 3)} | {"classes.txt": "nut"},
    ],
)
def test_a_missing_photos_objects_never_go_to_a_namesake_in_another_folder(annotations, tmp_path):
    names = ["images/day1/1.png", "images/day1/3.png", "images/day2/2.png"]
    pictures = {name: encode(noise(seed)) for seed, name in enumerate(names)}
    listing = scan(write(tmp_path, pictures | annotations), task="find")
    assert [entry.name for entry in listing.entries] == names[:2] and noted(listing, "that the data lacks")


@pytest.mark.parametrize(
    ("tables", "splits"),
    [
        ({"dev_train.csv": "a.png,nut,2,2,", "dev_test.csv": "b.png,nut,2,2,"}, ["train", "test"]),
        ({"train_val.csv": "a.png,nut,2,2,", "test.csv": "b.png,nut,2,2,"}, [None, "test"]),
        ({"boxes.csv": "a.png,nut,2,2,day0\nb.png,nut,2,2,day1"}, [None, None]),
        ({"boxes.csv": "a.png,nut,2,2,trainval\nb.png,nut,2,2,test"}, [None, "test"]),
    ],
)
def test_other_words_beside_a_split_do_no_harm(tables, splits, tmp_path):
    files = {name: f"file,class,x,y,set\n{rows}\n" for name, rows in tables.items()}
    listing = scan(
        write(tmp_path, files | {"a.png": encode(noise(0)), "b.png": encode(noise(1))}), task="find"
    )
    assert [entry.split for entry in sorted(listing.entries)] == splits
