"""Which axis and which band set a window apart, from how its features differ from the nearest state's."""

import numpy as np
from PIL import Image, ImageDraw

from pipeline.runs.plan import Plan
from pipeline.tasks.anomaly.signals.features import Features, profile_of
from pipeline.tasks.anomaly.signals.states import States
from stm32_export.frontends.log_mel.bands import LEVEL_DB

# For a feature that is higher than normal, and one that is lower.
_WORDS = {
    "loudness": ("{db} dB louder", "{db} dB quieter"),
    "crest": ("peaks {db} dB sharper", "peaks {db} dB flatter"),
    "flatness": ("stuck, dead or clipped", "less often stuck or clipped"),
    "offset": ("a mean {amount} higher", "a mean {amount} lower"),
    "loudness rise": ("bursts {db} dB stronger", "bursts {db} dB weaker"),
    "crest rise": ("knocks {db} dB stronger", "knocks {db} dB weaker"),
    "flatness rise": ("stuck or clipped at times", "less often stuck or clipped"),
}
_STUCK = 48  # levels of flatness. Such a sensor changes every other feature too, and is the cause
_WIDTH, _HEIGHT, _RANGE_DB = 192, 144, 12
_LOUDER, _QUIETER = "#d1495b", "#30638e"


def reason(differences: np.ndarray, states: States, plan: Plan) -> str:
    """The feature that weighs most in the view that is farthest out, and that axis' most changed band."""
    assert plan.signal
    features, sizes = Features.planned(plan), np.abs(differences)
    stuck = differences * (np.tile(features.names, features.channels) == "flatness")
    shares = stuck if stuck.max() >= _STUCK else sizes * states.weights[(states.weights @ sizes).argmax()]
    channel, place = divmod(int(shares.argmax()), len(features.names))
    own, name = differences.reshape(features.channels, -1)[channel], features.names[place]
    if name == "band":
        words = _band(place, own[place], plan)
    else:
        axis = plan.signal.channels[channel] if plan.signal.channels else None
        amount = f"{abs(own[place]) * axis.span / 128:.2g} {axis.unit}".strip() if axis else ""
        words = _WORDS[name][int(own[place] < 0)].format(db=_db(own[place]), amount=amount)
        if not name.startswith(("flatness", "offset")):
            band = int(np.abs(own[: features.bands]).argmax())
            words += f"; {_band(band, own[band], plan)}"
    return f"{_axis(channel, plan)}: {words}" if plan.signal.channels else words


def picture(differences: np.ndarray, plan: Plan) -> np.ndarray:
    """A lane for each axis, with a bar for each band from low to high: up is louder than normal."""
    assert plan.signal
    features = Features.planned(plan)
    bands = differences.reshape(features.channels, -1)[:, : features.bands]
    lane, width = _HEIGHT / features.channels, _WIDTH / features.bands
    heights = bands / max(_RANGE_DB / LEVEL_DB, np.abs(bands).max()) * (lane / 2 - 1)
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "#f4f4f4")
    draw = ImageDraw.Draw(image)
    for channel, row in enumerate(heights.tolist()):
        middle = (channel + 0.5) * lane
        for band, height in enumerate(row):
            top, bottom = sorted((middle, middle - height))
            box = (band * width, top, (band + 1) * width - 2, bottom)
            draw.rectangle(box, _LOUDER if height > 0 else _QUIETER)
        draw.line((0, middle, _WIDTH, middle), "#888")
        if plan.signal.channels:
            draw.text((2, channel * lane), _axis(channel, plan), "#333")
    return np.asarray(image)


def _axis(channel: int, plan: Plan) -> str:
    assert plan.signal
    return plan.signal.channels[channel].name or f"column {channel + 1}"


def _band(band: int, difference: float, plan: Plan) -> str:
    assert plan.signal
    bands = profile_of(plan).bands
    low, high = (
        float(f"{edge * plan.signal.rate_hz / bands.size:.3g}") for edge in bands.edges[[band, band + 2]]
    )
    return f"{low:g} to {high:g} Hz is {_db(difference)} dB {'louder' if difference > 0 else 'quieter'}"


def _db(levels: float) -> str:
    return f"{abs(levels) * LEVEL_DB:.1f}"
