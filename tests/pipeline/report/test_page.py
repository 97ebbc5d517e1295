import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pipeline.data.store import Split
from pipeline.inputs.kind import Exhibit
from pipeline.report.page import render
from pipeline.results.teach import Taught
from pipeline.tasks.classify.mistakes import Dispute, worst_mistakes
from pipeline.tasks.classify.report import page_with
from tests.pipeline.report.made_up import facts, without_qat

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
ODD_NAMES = [
    '12" pizza',
    "l'été",
    "a*/b",
    "what??/",
    "<b>",
    "</table><script>x</script>",
    "{{ 7 }}&amp;",
    "W" * 90,
]

# The report runs no script, so a page around it measures it, at a desktop's width and at a phone's.
PROBE = """<!doctype html><meta charset="utf-8">
<iframe src="index.html" width="1200"></iframe><iframe src="index.html" width="375"></iframe>
<script>onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const all = selector => [...page.querySelectorAll(selector)];
    const width = element => element.getBoundingClientRect().width;
    return {
      sections: all("main > *").map(section => section.id),
      rows: all(".matrix tbody th").map(cell => cell.innerText),
      titles: all(".matrix thead [title]").map(cell => cell.title),
      pictures: all("img").map(image => [image.alt, image.naturalWidth]),
      scripts: all("script").length,
      links: all("[src], [href]").map(e => (e.getAttribute("src") || e.getAttribute("href")).slice(0, 5)),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      curves: all(".averaged polyline").map(line => line.getBBox().width > 100),
      flash: width(all(".meter")[1].lastElementChild) / width(all(".meter")[1]),
    };
  });
  document.body.innerHTML = "<pre></pre>";
  document.querySelector("pre").textContent = JSON.stringify(seen);
}</script>"""


def text_of(run, element):
    """The words from the element with that id to the end of its section, or to the next id."""
    markup = re.search(
        rf'id="{element}">(.*?)(<\w+[^<>]* id="|</main>)', render(run, page_with(run, [], [])), re.DOTALL
    )[1]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def test_the_verdict_gives_accuracy_its_interval_and_memory_against_the_board():
    verdict = text_of(facts(), "verdict")
    assert "97.0% accurate, and it fits the NUCLEO-F401RE" in verdict
    assert "Between 94.4% and 98.4%" in verdict  # Wilson's interval for 291 of 300
    assert "Flash 256.0 KiB The model may use 384.0 KiB of the 512 KiB" in verdict
    assert "48.0 KiB The model may use 72.0 KiB of the 96 KiB" in verdict


def test_a_model_that_is_too_large_or_has_learnt_nothing_is_not_praised():
    assert "does not fit" in (
        verdict := text_of(facts(firmware={"fits": False, "ram_bytes": 80 * 1024}), "verdict")
    )
    assert "Over by 8.0 KiB" in verdict
    assert "no better than guessing" in text_of(facts(((90, 0, 0), (5, 0, 0), (5, 0, 0))), "verdict")


def test_one_mistake_is_never_rounded_to_a_perfect_score():
    assert "99.9% accurate" in text_of(facts(((3000, 1, 0), (0, 3000, 0), (0, 0, 3000))), "verdict")


def test_float_ptq_and_qat_stand_side_by_side_with_how_long_each_trained():
    scores = {"float": 0.95, "ptq": 0.94}
    run = facts(
        evaluate={key: {"accuracy": a, "interval": [0.9, 0.98], "bytes": 1} for key, a in scores.items()}
    )
    assert re.search(r"95\.0%.*Trained for 4 epochs, 2\.5 min", text_of(run, "float"))
    assert re.search(r"94\.0%.*Trained for the same as float", text_of(run, "ptq"))
    assert re.search(
        r"Shipped.*97\.0%.*float \+ 2 epochs, 30 s.*it also trained for longer", text_of(run, "qat")
    )


def test_a_run_without_training_or_qat_says_so():
    assert "no float training" in text_of(facts(history=[], train={"epochs": 0, "best_epoch": 0}), "curves")
    assert "Shipped" in text_of(without_qat(None), "ptq")
    assert "fine-tuning was turned off." in text_of(without_qat(None), "qat")
    assert "fine-tuning diverged." in text_of(without_qat(10.0), "qat")


def test_a_model_that_was_better_before_training_is_not_shown_as_trained():
    run = facts(train={"best_epoch": 0, "val_accuracy": 0.98})
    assert "Trained for 4 epochs, none kept" in text_of(run, "float")
    assert "as it came (98.0%)" in text_of(run, "curves")
    assert "Kept: epoch" not in text_of(run, "curves")


def test_counted_instructions_replace_the_estimates():
    assert re.search(r"estimates.*conv 2d 8×8×4 4 2\.0 KiB 900 3,000 75\.0%", text_of(facts(), "layers"))
    layers = [{"instructions": 4500}, {"instructions": 500}]
    run = facts(emulate={"images": 20, "instructions": 5000, "estimated_ms": 0.09, "layers": layers})
    assert re.search(r"counted on an emulated Cortex-M4.*900 4,500 90\.0%", text_of(run, "layers"))


def test_the_threshold_comes_with_its_source_its_effect_and_what_was_tried_as_unknown():
    said = text_of(facts(), "sure")
    assert re.search(
        r"confidence of 60%.*chosen on the validation split.*sure of 80\.0% , and right on 95", said
    )
    assert "No real thing outside the classes was tried" in said
    unknowns = [{"title": "Held-out negatives", "count": 30, "sure": 2}]
    said = text_of(facts(data={"negatives": 120}, evaluate={"unknowns": unknowns}), "sure")
    assert re.search("Held-out negatives 30 2 The model learnt to reject 120 images", said)


def test_the_teachers_accuracy_stands_beside_the_models_with_the_split_of_each():
    said = text_of(
        facts(taught={"teacher": "big", "teaches": True, "accuracy": 0.9, "judged": 50}), "teacher"
    )
    assert re.search(
        r"90\.0% On the 50 images of the training and validation.*97\.0% On the test split", said
    )


def test_validation_data_that_was_trained_on_is_not_shown_as_a_score():
    run = facts(train={"trained_on_validation": True})
    assert "Validation" in text_of(facts(), "float") and "Validation" not in text_of(run, "float")
    assert "also trained on the validation split" in text_of(run, "curves")


def test_only_a_taught_run_says_that_its_training_loss_counts_the_teacher():
    assert "teacher's features" in text_of(facts(taught={"teaches": True}), "curves")
    assert "teacher's features" not in text_of(facts(), "curves")


def test_what_qat_won_back_is_given():
    run = facts(weight_bits=4, quantize={"divergence": {"ptq": 0.4, "qat": 0.1}, "steps": 300})
    assert re.search("300 steps.*wins back 75% of the distance", text_of(run, "qat"))


def test_a_small_test_is_called_small():
    assert "too few to mean much" in text_of(facts(((10, 0, 0), (0, 10, 0), (0, 0, 10))), "verdict")
    assert "too few" not in text_of(facts(), "verdict")


def test_the_page_records_the_date_seed_settings_and_versions():
    assert re.search("2031-04-05.*seed 7.*train.epochs 4.*tensorflow 2.22.0", text_of(facts(), "about"))


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_in_chromium_the_page_is_whole_offline_and_odd_names_stay_text(tmp_path):
    run = facts(np.eye(8, dtype=int) * 20 + 1, ODD_NAMES, data={"warnings": ODD_NAMES}, model=ODD_NAMES[5])
    test = Split(np.zeros((8, 4, 6, 3), np.uint8), np.arange(8), ODD_NAMES)
    mistakes = worst_mistakes(test, np.eye(8)[::-1], ODD_NAMES, lambda row: Exhibit(test.images[row]))
    page = render(
        run := replace(run, taught=Taught(teacher="a teacher")), page_with(run, mistakes[:5], mistakes[5:])
    )
    (tmp_path / "index.html").write_text(page, encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE, encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-file-access-from-files",
    ]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.check_output([*command, (tmp_path / "probe.html").as_uri()], timeout=120).decode()
    desktop, phone = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))
    for seen in (desktop, phone):
        assert seen["sections"] == [
            "verdict",
            "models",
            "sure",
            "curves",
            "confusion",
            "mistakes",
            "teacher",
            "layers",
            "next",
            "data",
            "about",
        ]
        assert seen["rows"] == seen["titles"] == ODD_NAMES
        assert seen["pictures"] == [[name, 6] for name in ODD_NAMES]
        assert set(seen["links"]) == {"data:", "#conf", "#data", "#next"}
        assert (seen["scripts"], seen["overflow"], seen["curves"]) == (0, 0, [True, True])
        assert seen["flash"] == pytest.approx(256 / 512, abs=0.01)


def test_it_says_that_it_holds_samples_and_a_setting_leaves_them_out():
    shown = [Dispute.showing(Exhibit(np.zeros((4, 4, 3), np.uint8), b"RIFF"), "7.wav", "a", "b", 0.9)]
    run = facts()
    page = render(run, page_with(run, shown, []))
    assert page.count("base64,") == 2 and "This page holds some of your" in page
    run = replace(run, about=replace(run.about, shows_samples=False))
    page = render(run, page_with(run, shown, []))
    assert "base64," not in page and "This page holds" not in page and "7.wav" in page


def test_it_names_no_folder_of_the_computer():
    run = facts(data={"warnings": ["In /home/ann b/photos, left out /mnt/card/x.png and cat/dog/y.png."]})
    about = replace(run.about, settings={"data.path": "/home/ann b/photos"}, folders=[Path("/home/ann b")])
    run = replace(run, about=about)
    page = render(run, page_with(run, [], []))
    assert "In photos, left out x.png and cat/dog/y.png." in page and "ann b" not in page
