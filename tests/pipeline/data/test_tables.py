import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.data import label_files
from pipeline.data.tables import parse_table
from pipeline.inputs.kinds import KINDS
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import listed, write

IMAGES = ["img/a.png", "img/b.png"]
EXPECTED = {"img/a.png": ("cat", None), "img/b.png": ("été", None)}


def parse(text, notes=None):
    return parse_table(text, "t.csv", KINDS["image"], [] if notes is None else notes)


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nimg/a.png,cat\nimg/b.png,été\n",
        "\ufeffFile Name;LABEL\r\nimg/a.png;cat\r\n;\r\n\r\nimg/b.png;été",
        "Pets, spring 2024\n\nclass\tnote\timage\ncat\t\timg/a.png\nété\tblurred\timg/b.png\n",
        "sep=;\nDatei;Klasse\nimg/a.png;cat\nimg/b.png;été\n",
        "img/a.png,cat\nimg/b.png,été\n",
        ",path,label,\n0, img\\a.png , cat ,\n1,./img/b.png,été,\n",
        "id,label\na,cat\nB,été\n",
        "file,label\nC:\\Users\\me\\img\\A.PNG,cat\nb.png,été\nfile,label\nb.png,été\n",
        "file,label\nROOT/img/a.png,cat\nROOT/img/b.png,été\n",
    ],
    ids=["clean", "excel", "title", "german", "no header", "pandas", "bare names", "moved", "absolute"],
)
def test_a_table_as_people_save_it_gives_the_clean_result(text, tmp_path):
    write(write(tmp_path, IMAGES), {"labels.csv": text.replace("ROOT", str(tmp_path))})
    assert listed(tmp_path / "labels.csv") == listed(tmp_path) == EXPECTED


def test_a_table_for_each_split_finds_its_own_images(tmp_path):
    write(tmp_path, ["train/1.png", "train/2.png", "test/1.png"])
    write(tmp_path, {"train.csv": "id,label\n1,cat\n2,dog\n", "test.csv": "id,label\n1,dog\n"})
    expected = {
        "train/1.png": ("cat", "train"),
        "train/2.png": ("dog", "train"),
        "test/1.png": ("dog", "test"),
    }
    assert listed(tmp_path) == expected


@pytest.mark.parametrize("missing", ["a/dog/1.png", "b/cat/1.png", "C:/old/a/dog/1.png"])
def test_a_missing_file_is_never_replaced_by_its_namesake_in_another_folder(missing, tmp_path):
    write(tmp_path, ["a/cat/1.png", "a/dog/2.png"])
    write(tmp_path, {"l.csv": f"a/cat/1.png,cat\n{missing},dog\na/dog/2.png,dog\n"})
    assert [entry.name for entry in scan(tmp_path / "l.csv").entries if not entry.digest] == [missing]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("file,label\n", "no rows"),
        ("file,label\nimg/a.png,cat\nimg/b.png,\n", r"line 3: 'img/b\.png' has no label"),
        ("file,label\nimg/a.png,cat, tabby\n", "line 2 has more cells"),
        ("file,usage\nimg/a.png,train\nimg/b.png,test\n", "which column"),
        ("file,label\nimg/a.png,cat\nimg/b.png,cat.\n", "a mark at the end"),
        ("file,label\nimg/a.png,cat\nimg/b.png,ｃａｔ\n", "letters' width"),
        ("file,colour,shape\nimg/a.png,red,round\n", "which column"),
        ("file,cat,dog\nimg/a.png,1,1\n", "labelled cat, dog"),
        ("file,label,split\nimg/a.png,cat,holdout\n", "'holdout' is not a split"),
        ("file,label,usage\nimg/a.png,cat,train\nimg/b.png,dog,spare\n", "'spare' is not a split"),
        ("file,label\nimg/a.png,cat\nimg/a.png,dog\n", "line 3: .* is labelled dog, and before that cat"),
        ("file,c\x1b[2Jat,dog\nimg/a.png,1,1\n", r"labelled c\\x1b\[2Jat, dog"),
        ("file,label\nx.png,cat\ny.png,dog\n", r"do not exist: x\.png, y\.png"),
        ("file,label\na.png,cat\n", r"could be any of img/a\.png, old/a\.png"),
        ("file,label\nimg/a.png,été\n".encode("cp1252"), "Save it as 'CSV UTF-8'"),
    ],
)
def test_a_table_that_is_unclear_is_refused_with_the_cause(content, cause, tmp_path):
    write(write(tmp_path, [*IMAGES, "old/a.png"]), {"labels.csv": content})
    with pytest.raises(Error, match=cause):
        scan(tmp_path / "labels.csv")


words = st.text("ab é,;|\"'#<7", min_size=1, max_size=8).map(str.strip).filter(bool)
labels = st.text("abé\"'#<7", min_size=1, max_size=8)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.tuples(words.map("{}.jpg".format), labels, st.sampled_from(["train", "val", "test"])), min_size=1
    ),
    st.sampled_from(",;\t"),
    st.permutations(range(3)),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.sampled_from([[], [["My photos"], []]]),
)
def test_what_the_csv_module_writes_is_read_back(rows, delimiter, order, quoting, title):
    text = io.StringIO()
    table = [[row[column] for column in order] for row in [("File", "Label", "Split"), *rows]]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(title + table)
    assert [row[1:4] for row in parse(text.getvalue())] == rows


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.sampled_from(["file", "label", "split", "a.png", "0", "1", ",", ",", ";", '"', "\n", "\r", "\0"])
    )
)
def test_any_text_gives_rows_or_a_message(pieces):
    try:
        assert all(row.file and row.label for row in parse("".join(pieces)))
    except Error as error:
        assert "t.csv" in str(error)


def test_a_folder_is_no_split_when_it_is_outside_the_data_or_names_the_class(tmp_path):
    write(tmp_path, ["data/valid/1.png", "dev/2.png", "dev/3.png"])
    write(tmp_path, {"data/l.csv": f"valid/1.png,valid\n../dev/2.png,bad\n{tmp_path}/dev/3.png,bad\n"})
    assert [split for _, split in listed(tmp_path / "data/l.csv").values()] == [None] * 3


@pytest.mark.parametrize("name", ["target", "Path", "set"])
def test_a_one_hot_class_may_be_named_like_a_heading(name):
    rows = parse(f"filename, grass, {name}\na.jpg, 1, 0\nb.jpg, 0, 1")
    assert [(row.file, row.label) for row in rows] == [("a.jpg", "grass"), ("b.jpg", name)]


def test_labels_of_zero_and_one_beside_another_flag_are_not_one_hot():
    rows = parse("file,target,blurred\na.jpg,1,0\nb.jpg,0,0\nc.jpg,0,1")
    assert [row.label for row in rows] == ["1", "0", "0"]


def test_folders_give_splits_only_to_a_table_that_gives_none(tmp_path):
    write(tmp_path, ["dev/1.png", "lab/2.png", "lab/3.png"])
    rows = "file,label,split\ndev/1.png,ok,\nlab/2.png,bad,{}\nlab/3.png,ok,\n"
    write(tmp_path, {"given.csv": rows.format("train"), "none.csv": rows.format("") + "lab/4.png,bad,\n"})
    assert listed(tmp_path / "given.csv")["dev/1.png"] == ("ok", None)
    assert listed(tmp_path / "none.csv")["dev/1.png"] == ("ok", "val")


def test_a_table_that_is_not_read_is_named(tmp_path):
    write(tmp_path, ["1.png", "2.png"])
    write(tmp_path, {"train.csv": "1.png,ok\n2.png,bad\n", "extra.csv": "2.png,ok\n"})
    assert scan(tmp_path).notes == ["Labels come from train.csv. Left out 1 other table: extra.csv."]


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ('a.png,ok,\nb.png,bad,"dim\nc.png,ok,\nd.png,bad,\n', "line 3: .* line 5"),
        ('a.png,ok,"dim\nb.png,bad,\nc.png,ok,is 5" wide\nd.png,bad,\n', "line 2: .* line 4"),
        ('1,ok,\r\n2,bad,"dim\r\n3,ok,\r\n4,bad,5"\r\n', "line 3: .* line 5"),
        ('1,ok,\n2,bad,"dim\n3,new', "line 3: .* line 4"),
        ('"a.png,ok,\nb.png,bad,\n', "line 2: .* line 3"),
    ],
)
def test_a_stray_quote_that_swallows_rows_is_refused_with_its_line(rows, lines):
    with pytest.raises(Error, match=lines):
        parse(f"file,label,note\n{rows}")


@pytest.mark.parametrize("note", ['"dim,\nretake it, if you can, like\na.png"', '5" wide', '"dim'])
def test_a_note_with_quotes_or_several_lines_costs_no_row(note):
    assert [row.file for row in parse(f"file,label,note\na.png,ok,\nb.png,bad,{note}\n")] == [
        "a.png",
        "b.png",
    ]


@pytest.mark.parametrize(
    "boxes", ["XMin,YMin,XMax,YMax", "bbox_x,bbox_y,bbox_width,bbox_height", "bbox,a,b,c"]
)
def test_a_detection_table_is_refused_by_kind(boxes):
    with pytest.raises(Error, match="object-detection table"):
        parse(f"file,label,{boxes}\na.png,ok,2,2,8,8\n")


@pytest.mark.parametrize(
    ("heading", "values", "splits"),
    [
        ("data_split", ("train", "test"), ["train", "test"]),
        ("Verwendung", ("Training", "Validation"), ["train", "val"]),
        ("usage", ("", "test"), [None, "test"]),
        ("is_valid", ("False", "True"), ["train", "val"]),
        ("is_train", ("1", "0"), ["train", "test"]),
        ("rig", ("test", "field"), [None, None]),
        ("width", ("640", "320"), [None, None]),
    ],
)
def test_a_column_of_splits_is_used_whatever_its_heading(heading, values, splits):
    notes = []
    rows = parse("file,label,{}\na.png,ok,{}\nb.png,bad,{}\n".format(heading, *values), notes)
    assert ([row.split for row in rows], [row.label for row in rows], notes) == (splits, ["ok", "bad"], [])


def test_a_column_of_people_gives_each_file_its_group(tmp_path):
    write(
        write(tmp_path, IMAGES),
        {"l.csv": "file,session,Patient ID,label\nimg/a.png,1,P7,ok\nimg/b.png,1,P9,bad\n"},
    )
    assert [entry.group for entry in scan(tmp_path).entries] == ["P7", "P9"]


def test_a_key_chooses_among_columns_of_labels(tmp_path):
    write(write(tmp_path, IMAGES), {"l.csv": "file,label,category\nimg/a.png,ok,nut\nimg/b.png,bad,pin\n"})
    assert "not category (input.label_column)" in scan(tmp_path).notes[0]
    assert scan(tmp_path, label_column="Category").classes == ["nut", "pin"]


@pytest.mark.parametrize(
    "both", ['"dent,chip"', "dent|chip", "dent chip", "dent; burr", "\"['dent', 'chip']\""]
)
def test_a_row_with_two_labels_is_refused(both):
    with pytest.raises(Error, match=r"line 4: .* is 2 labels"):
        parse(f"file,label\na.png,dent\nb.png,chip\nc.png,{both}\n")


def test_a_class_may_have_a_comma_or_another_class_in_its_name():
    rows = parse('file,label\na.png,"tench, Tinca"\nb.png,apple\nc.png,red apple\n')
    assert [row.label for row in rows] == ["tench, Tinca", "apple", "red apple"]


def test_repeated_rows_and_a_folder_that_is_no_split_are_named(tmp_path):
    write(tmp_path, ["train/1.png", "train/2.png", "holdout/3.png"])
    write(tmp_path, {"l.csv": "train/1.png,ok\ntrain/2.png,bad\ntrain/1.png,ok\nholdout/3.png,ok\n"})
    assert scan(tmp_path / "l.csv").notes == [
        "Took 1 image once, though in several rows: train/1.png.",
        "Took 1 image outside train, val and test for training data: holdout/3.png.",
    ]


def test_namesakes_from_another_computer_are_found_in_linear_time(tmp_path, monkeypatch):
    write(tmp_path, {f"{number}/frame.png": b"" for number in range(200)})
    write(tmp_path, {"l.csv": "".join(f"D:\\rig\\{n}\\frame.png,{n % 2}\n" for n in range(200))})
    looked_at = []
    monkeypatch.setattr(label_files, "_folded", lambda name: looked_at.append(name) or name)
    assert listed(tmp_path / "l.csv") == {f"{n}/frame.png": (str(n % 2), None) for n in range(200)}
    assert len(looked_at) <= 5 * 200
