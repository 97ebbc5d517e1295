import pytest

from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import write


def scan_labels(root, *labels):
    write(root, [f"{number}.png" for number in range(len(labels))])
    rows = "".join(f'{number}.png;"{label}"\n' for number, label in enumerate(labels))
    return scan(write(root, {"l.csv": f"file;label\n{rows}"}))


@pytest.mark.parametrize(
    ("twin", "shown"),
    [
        ("hex\u00a0nut", r"hex\xa0nut"),
        ("hex  nut", "hex  nut"),
        ("hex nut\u200b", r"hex nut\u200b"),
        ("\ufeffhex nut", r"\ufeffhex nut"),
        ("hex nut\ufe0f", r"hex nut\ufe0f"),
    ],
)
def test_labels_that_look_the_same_are_refused_with_the_difference(twin, shown, tmp_path):
    with pytest.raises(Error, match="look the same") as refusal:
        scan_labels(tmp_path, "hex nut", "washer", twin)
    assert f"'{shown}' (of 2.png)" in str(refusal.value)


@pytest.mark.parametrize("twin", ["3.0", "3,00"])
def test_one_number_in_two_spellings_is_refused(twin, tmp_path):
    with pytest.raises(Error, match="are the same number"):
        scan_labels(tmp_path, "3", "4", twin)


@pytest.mark.parametrize("value", ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#WERT!", "#¡VALOR!", "Err:502"])
def test_an_error_value_is_refused_with_its_line(value, tmp_path):
    with pytest.raises(Error, match=r"line 4: .* error value"):
        scan_labels(tmp_path, "nut", "washer", value)


@pytest.mark.parametrize("labels", [("hex nut", "Hex_Nut"), ("07", "7"), ("nan", "washer")])
def test_doubtful_classes_are_kept_and_named(labels, tmp_path):
    listing = scan_labels(tmp_path, *labels)
    assert listing.classes == sorted(labels)
    assert f"'{labels[0]}'" in listing.notes[0]


def test_classes_that_only_resemble_a_slip_pass_in_silence(tmp_path):
    labels = ["#1", "#10", "1.1", "1.10", "-1", "1", "1-2", "12", "A", "a", "none", "0.5", "5"]
    listing = scan_labels(tmp_path, *labels)
    assert (listing.classes, listing.notes) == (sorted(labels), [])


def test_a_test_class_in_another_letter_case_is_merged_aloud(tmp_path):
    listing = scan(write(tmp_path, ["train/nut/0.png", "train/pin/0.png", "test/PIN/0.png"]))
    assert listing.notes == ["Took the class 'PIN' of the validation or test data for 'pin'."]
