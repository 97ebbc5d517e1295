"""One small set of photos, written as each tool exports it."""

import json
from pathlib import Path

from tests.pipeline.data.samples import encode, noise

WIDTH, HEIGHT = 80, 40
CLASSES = ["bolt", "nut"]
# Left, top, right and bottom. The last box of b.png hangs over the edge.
OBJECTS = {
    "a.png": [("nut", 8, 4, 24, 16), ("bolt", 40, 10, 72, 30)],
    "b.png": [("bolt", 0, 20, 20, 40), ("nut", 60, 0, 88, 12)],
    "c.png": [],
}


def photos(folder=""):
    return {f"{folder}{name}": encode(noise(name, (HEIGHT, WIDTH))) for name in OBJECTS}


def voc_file(name, boxes, size=(WIDTH, HEIGHT)):
    objects = "".join(
        f"<object><name>{label}</name><part><name>head</name></part><bndbox><xmin>{left}</xmin>"
        f"<ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
        for label, left, top, right, bottom in boxes
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{name}</filename>{stated}{objects}</annotation>"


def voc():
    files = {
        f"Annotations/{Path(name).stem}.xml": voc_file("old.jpg", boxes) for name, boxes in OBJECTS.items()
    }
    return photos("JPEGImages/") | files


def yolo():
    def line(label, left, top, right, bottom):
        across, down = (left + right) / 2 / WIDTH, (top + bottom) / 2 / HEIGHT
        sides = f"{(right - left) / WIDTH} {(bottom - top) / HEIGHT}"
        return f"{1 - CLASSES.index(label)} {across} {down} {sides}\r\n"

    files = {f"labels/{name[0]}.txt": "".join(line(*box) for box in boxes) for name, boxes in OBJECTS.items()}
    return photos("images/") | files | {"data.yaml": "names:\n  0: nut\n  1: bolt\n", "README.txt": "1 set"}


def yolo_outlines():
    def line(label, left, top, right, bottom):
        corners = [(left, top), (right, top), ((left + right) / 2, bottom)]
        return (
            " ".join([str(CLASSES.index(label)), *(f"{x / WIDTH} {y / HEIGHT}" for x, y in corners)]) + "\n"
        )

    files = {f"{name[0]}.txt": "".join(line(*box) for box in boxes) for name, boxes in OBJECTS.items()}
    return photos() | files | {"classes.txt": "\ufeffbolt\nnut\n"}


def coco_content():
    return {
        "categories": [{"id": 0, "name": "parts"}, {"id": 7, "name": "bolt"}, {"id": 8, "name": "nut"}],
        "images": [{"id": name, "file_name": name, "width": WIDTH, "height": HEIGHT} for name in OBJECTS],
        "annotations": [
            {"image_id": name, "category_id": 7 + CLASSES.index(label), "bbox": [x, y, right - x, bottom - y]}
            for name, boxes in OBJECTS.items()
            for label, x, y, right, bottom in boxes
        ],
    }


def coco():
    return photos("images/") | {"annotations/instances.json": json.dumps(coco_content())}


def edge_impulse():
    boxes = {
        name: [
            {"label": label, "x": x, "y": y, "width": right - x, "height": bottom - y}
            for label, x, y, right, bottom in some
        ]
        for name, some in OBJECTS.items()
    }
    items = [
        {"path": f"training/{name}", "category": "training", "boundingBoxes": boxes[name]} for name in boxes
    ]
    return photos("training/") | {
        "info.labels": json.dumps({"version": 1, "files": items}),
        "training/bounding_boxes.labels": json.dumps({"version": 1, "boundingBoxes": boxes}),
    }


def region(label, left, top, right, bottom):
    place = {"x": left * 100 / WIDTH, "y": top * 100 / HEIGHT, "rotation": 0}
    sides = {"width": (right - left) * 100 / WIDTH, "height": (bottom - top) * 100 / HEIGHT}
    return place | sides | {"rectanglelabels": [label]}


ORIGINAL = {"original_width": WIDTH, "original_height": HEIGHT}


def label_studio_task(name, *values):
    results = [ORIGINAL | {"id": f"r{at}", "value": value} for at, value in enumerate(values)]
    return {
        "id": 1,
        "data": {"image": f"/data/upload/3/0a1b2c3d-{name}"},
        "annotations": [{"result": results}],
    }


def label_studio():
    tasks = [label_studio_task(name, *(region(*box) for box in boxes)) for name, boxes in OBJECTS.items()]
    return photos("images/") | {"project-3.json": json.dumps(tasks)}


def label_studio_min():
    tasks = [
        {
            "image": f"/data/local-files/?d=my%20set/{name}",
            "id": 1,
            "label": [ORIGINAL | region(*b) for b in boxes],
        }
        for name, boxes in OBJECTS.items()
    ]
    return photos() | {"project-3.json": json.dumps(tasks)}


def labelme_file(name, shapes):
    return json.dumps(
        {"shapes": shapes, "imagePath": f"..\\{name}", "imageWidth": WIDTH, "imageHeight": HEIGHT}
    )


def labelme():
    def shape(label, left, top, right, bottom):  # drawn from the bottom right
        return {"label": label, "shape_type": "rectangle", "points": [[right, bottom], [left, top]]}

    return photos() | {
        f"{n[0]}.json": labelme_file(n, [shape(*b) for b in boxes]) for n, boxes in OBJECTS.items()
    }


def cvat_file(shapes):
    images = (
        f'<image name="{n}" width="{WIDTH}" height="{HEIGHT}">{inner}</image>' for n, inner in shapes.items()
    )
    return f"<annotations><version>1.1</version>{''.join(images)}</annotations>"


def cvat():
    box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'
    shapes = {name: "".join(box.format(*one) for one in boxes) for name, boxes in OBJECTS.items()}
    return photos("images/") | {"annotations.xml": cvat_file(shapes)}


def create_ml():
    def item(label, left, top, right, bottom):
        place = {
            "x": (left + right) / 2,
            "y": (top + bottom) / 2,
            "width": right - left,
            "height": bottom - top,
        }
        return {"label": label, "coordinates": place}

    items = [{"image": name, "annotations": [item(*box) for box in boxes]} for name, boxes in OBJECTS.items()]
    return photos() | {"_annotations.createml.json": json.dumps(items)}


def _table(heading, row, empty):
    rows = [row(name, *box) for name, boxes in OBJECTS.items() for box in boxes]
    return photos() | {"boxes.csv": "\n".join([*heading, *rows, empty])}


def csv_of_corners():
    heading = ["filename,width,height,class,xmin,ymin,xmax,ymax"]
    return _table(heading, f"{{}},{WIDTH},{HEIGHT},{{}},{{}},{{}},{{}},{{}}".format, "c.png,80,40,,,,,")


def csv_from_a_german_excel():
    def row(name, label, left, top, right, bottom):
        return f"{name};{label};{left},0;{top},0;{right - left};{bottom - top}"

    return _table(["\ufeffImage;Label;X;Y;Width;Height"], row, "c.png;;;;;")


def csv_of_centres_in_shares():
    def row(name, label, left, top, right, bottom):
        across, down = (left + right) / 2 / WIDTH, (top + bottom) / 2 / HEIGHT
        return f"{name},{label},{across},{down},{(right - left) / WIDTH},{(bottom - top) / HEIGHT}"

    return _table(["file,class,x_center,y_center,w,h"], row, "c.png")


def csv_with_no_headings():
    return _table([], "C:\\set\\{0},{2},{3},{4},{5},{1}".format, "c.png,,,,,")


FORMATS = [
    *(voc, yolo, yolo_outlines, coco, edge_impulse, label_studio, label_studio_min, labelme, cvat, create_ml),
    *(csv_of_corners, csv_from_a_german_excel, csv_of_centres_in_shares, csv_with_no_headings),
]
