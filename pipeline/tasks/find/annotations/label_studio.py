"""Label Studio's JSON and JSON-MIN. Their coordinates are percentages."""

from typing import Any
from urllib.parse import unquote

from pipeline.tasks.find.annotations.annotation import Annotation, Mark, Pair, stated_size

Json = Any


def read_label_studio(tasks: list[Json]) -> list[Annotation]:
    """Nothing, for a file of another format, or of a project that marks no regions."""
    if all(isinstance(task, dict) and "data" in task and "annotations" in task for task in tasks):
        drawn = any(_regions(work) for task in tasks for work in task["annotations"])
        return list(map(_whole, tasks)) if drawn else []
    if all(isinstance(task, dict) for task in tasks) and any(map(_short_regions, tasks)):
        return [_annotation(task, _short_regions(task)) for task in tasks]
    return []


def _whole(task: Json) -> Annotation:
    done = [work for work in task["annotations"] if not work.get("was_cancelled")]
    if not done:
        return Annotation(_photo(task["data"]), [], unusable="were skipped or never annotated")
    chosen = max(
        reversed(done), key=lambda work: (bool(work.get("ground_truth")), work.get("updated_at") or "")
    )
    remark = "took the ground truth or else the latest of several annotations" if len(done) > 1 else ""
    return _annotation(task["data"], _regions(chosen), remark)


def _regions(work: Json) -> list[Json]:
    """As JSON-MIN has them. A region's shape and its label may be two results with one id."""
    regions: dict[object, Json] = {}
    for place, result in enumerate(work["result"]):
        if "original_width" in result:
            regions.setdefault(result.get("id", place), {}).update(result | result["value"])
    return list(regions.values())


def _short_regions(task: Json) -> list[Json]:
    items = (item for value in task.values() if isinstance(value, list) for item in value)
    return [item for item in items if isinstance(item, dict) and "original_width" in item]


def _annotation(data: Json, regions: list[Json], remark: str = "") -> Annotation:
    size = stated_size(regions[0]["original_width"], regions[0]["original_height"]) if regions else None
    marks = [_mark(region, size or (1, 1)) for region in regions]
    return Annotation(_photo(data), marks, size, in_shares=True, remark=remark)


def _mark(region: Json, size: Pair) -> Mark:
    labels = [label for key, value in region.items() if key.endswith("labels") for label in value]
    if len(labels) != 1:
        raise ValueError(f"a region has {len(labels)} labels, where it needs one")
    if "rle" in region:
        raise ValueError("we do not read what a brush has painted")
    if "points" in region:
        return Mark.around(labels[0], region["points"]).scaled(0.01, 0.01)
    x, y = region["x"], region["y"]
    if "radiusX" in region:
        mark = Mark.from_centre(labels[0], x, y, 2 * region["radiusX"], 2 * region["radiusY"])
    elif "height" in region:
        mark = Mark.from_corner(labels[0], x, y, region["width"], region["height"])
    else:  # a key point, whose `width` is that of the dot on the screen
        mark = Mark.around(labels[0], [(x, y)])
    across, down = size[0] / 100, size[1] / 100
    turned = mark.scaled(across, down).turned(region.get("rotation") or 0, (x * across, y * down))
    return turned.scaled(1 / size[0], 1 / size[1])


def _photo(data: Json) -> str:
    """From an address such as /data/local-files/?d=belt/1.jpg, under whichever key the project chose."""
    addresses = (value for value in data.values() if isinstance(value, str) and "/" in value)
    address = data.get("image") or next(addresses, None) or data["image"]
    return unquote(address.rpartition("?d=")[2].partition("?")[0])
