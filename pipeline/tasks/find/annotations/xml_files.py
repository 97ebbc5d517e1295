"""Pascal VOC and CVAT."""

import posixpath
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from pipeline.data.entry import split_named
from pipeline.tasks.find.annotations.annotation import Annotation, Mark, stated_size


def read_xml(root: Element) -> list[Annotation]:
    """Nothing, for a file of another format."""
    if root.tag == "annotation":
        return [_voc(root)]
    if root.tag != "annotations":
        return []
    if root.find("track") is not None:
        raise ValueError("it has a video's tracks, and we read 'CVAT for images'")
    return list(map(_cvat, root.findall("image")))


def _voc(root: Element) -> Annotation:
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    marks = list(map(_voc_mark, root.findall("object")))
    return Annotation(root.findtext("filename", "").strip(), marks, size, is_sidecar=True)


def _voc_mark(item: Element) -> Mark:
    if item.find("bndbox") is None:
        raise ValueError("an <object> has no <bndbox>")
    corners = ([item.findtext(f"bndbox/{axis}{end}", "") for axis in "xy"] for end in ("min", "max"))
    return Mark.around(item.findtext("name"), corners)


def _cvat(image: Element) -> Annotation:
    marks = [mark for shape in image for mark in _cvat_marks(shape)]
    subset, size = image.get("subset", ""), stated_size(image.get("width"), image.get("height"))
    return Annotation(posixpath.join(subset, image.attrib["name"]), marks, size, split=split_named(subset))


def _cvat_marks(shape: Element) -> Iterator[Mark]:
    label, values = shape.get("label"), shape.attrib
    points = [point.split(",") for point in shape.get("points", "").split(";")]
    match shape.tag:
        case "tag":  # of the whole photo
            return
        case "points":
            marks = [Mark.around(label, [point]) for point in points]
        case "polygon" | "polyline":
            marks = [Mark.around(label, points)]
        case "box":
            marks = [Mark.around(label, [(values["xtl"], values["ytl"]), (values["xbr"], values["ybr"])])]
        case "ellipse":
            sides = 2 * float(values["rx"]), 2 * float(values["ry"])
            marks = [Mark.from_centre(label, values["cx"], values["cy"], *sides)]
        case "mask":
            marks = [Mark.from_corner(label, *(values[key] for key in ("left", "top", "width", "height")))]
        case _:
            raise ValueError(f"we do not read a <{shape.tag}>")
    yield from (mark.turned(float(shape.get("rotation", 0)), mark.centre) for mark in marks)
