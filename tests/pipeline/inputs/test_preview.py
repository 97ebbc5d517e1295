import numpy as np
from PIL import Image, ImageDraw

from pipeline.inputs.preview import write_sheet


def test_each_tile_has_its_classes_name_under_it(tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", lambda _, at, text, **__: written.append((at, text)))
    tiles = np.zeros((3, 8, 8, 3), np.uint8)
    write_sheet([("Row", tiles, [1, -1, 0])], tmp_path / "sheet.png", names=["w" * 40, "dog"])
    (places, texts), sheet = zip(*written[1:], strict=True), Image.open(tmp_path / "sheet.png")
    assert texts[:2] == ("1 dog", "unlabelled") and texts[2].startswith("0 www") and len(texts[2]) < 20
    for left, top in places:
        assert (sheet.getpixel((left, top - 2)), sheet.getpixel((left, top))) == ((0, 0, 0), (255, 255, 255))
