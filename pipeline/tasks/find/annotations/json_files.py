"""COCO, Edge Impulse, LabelMe and CreateML; and which format a JSON file has."""

import math
from collections import defaultdict
from typing import Any

from pipeline.data.entry import split_named
from pipeline.tasks.find.annotations.annotation import Annotation, Mark, stated_size
from pipeline.tasks.find.annotations.label_studio import read_label_studio

Json = Any


def read_json(content: Json) -> list[Annotation]:
    """Nothing, for a file of another format."""
    match content:
        case {"images": list(), "annotations": list(), "categories": list()}:
            return _coco(content)
        case {"boundingBoxes": dict(photos)}:
            return [Annotation(name, _edge_impulse_marks(boxes)) for name, boxes in photos.items()]
        case {"files": [dict(), *_] as items} if any("boundingBoxes" in item for item in items):
            return list(map(_edge_impulse, items))
        case {"shapes": list(), "imagePath": str()}:
            return [_labelme(content)]
        case [{"annotations": list(), "image": str()} | {"annotations": list(), "imagefilename": str()}, *_]:
            return list(map(_create_ml, content))
        case [{"id": _}, *_]:
            return read_label_studio(content)
        case {"data": dict(), "annotations": list()}:
            return read_label_studio([content])
    return []


def _coco(content: Json) -> list[Annotation]:
    if not any("bbox" in item or "segmentation" in item for item in content["annotations"]):
        return []
    labels = {str(category["id"]): category["name"] for category in content["categories"]}
    items: dict[str, list[Json]] = {str(image["id"]): [] for image in content["images"]}
    if len(items) < len(content["images"]):
        raise ValueError("two images have the same id")
    for item in content["annotations"]:
        for key, known in (("image_id", items), ("category_id", labels)):
            if str(item[key]) not in known:
                raise ValueError(f"an annotation has the {key} {item[key]}, which the file does not list")
        items[str(item["image_id"])].append(item)
    return [
        Annotation(
            image["file_name"],
            [_coco_mark(labels[str(item["category_id"])], item) for item in items[str(image["id"])]],
            stated_size(image.get("width"), image.get("height")),
            unusable="have a crowd, which cannot be counted"
            if any(item.get("iscrowd") in (1, "1") for item in items[str(image["id"])])
            else "",
        )
        for image in content["images"]
    ]


def _coco_mark(label: str, item: Json) -> Mark:
    if item.get("bbox"):
        return Mark.from_corner(label, *item["bbox"])
    outline = [number for polygon in item["segmentation"] for number in polygon]
    return Mark.around(label, zip(outline[::2], outline[1::2], strict=True))


def _edge_impulse(item: Json) -> Annotation:
    boxes, split = item.get("boundingBoxes"), split_named(item.get("category", ""))
    unusable = "were never annotated" if boxes is None else ""
    return Annotation(item["path"], _edge_impulse_marks(boxes or []), split=split, unusable=unusable)


def _edge_impulse_marks(boxes: list[Json]) -> list[Mark]:
    return [Mark.from_corner(box["label"], box["x"], box["y"], box["width"], box["height"]) for box in boxes]


def _labelme(content: Json) -> Annotation:
    """The parts of an object that something hides share a group."""
    objects: dict[tuple[str, Any, int | None], list[list[float]]] = defaultdict(list)
    for place, shape in enumerate(content["shapes"]):
        points, group = shape["points"], shape.get("group_id")
        if shape.get("shape_type") == "circle":
            diameter = 2 * math.dist(*points)
            points = Mark.from_centre(shape["label"], *points[0], diameter, diameter).corners
        objects[shape["label"], group, place if group is None else None] += points
    marks = [Mark.around(label, points) for (label, *_), points in objects.items()]
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    return Annotation(content["imagePath"], marks, size, is_sidecar=True)


def _create_ml(item: Json) -> Annotation:
    marks = [
        Mark.from_centre(box["label"], *(box["coordinates"][key] for key in ("x", "y", "width", "height")))
        for box in item["annotations"]
    ]
    return Annotation(item.get("image") or item["imagefilename"], marks)
