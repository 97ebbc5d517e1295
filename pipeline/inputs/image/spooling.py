"""Holds each decoded photo on disk: at the deployed size, and then at its training size if that differs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import IO

import numpy as np

from pipeline.data.entry import grouped
from pipeline.data.findings import Cause, Finding, found
from pipeline.data.listing import Listing
from pipeline.data.splitting import Sample, Span, copies, in_order, linked
from pipeline.inputs.image.decoding import Framing, decode_all
from pipeline.inputs.image.likeness import are_copies, near_copies, thumbnails
from pipeline.inputs.spool import Row, Spool, origin_of
from pipeline.progress import tracked
from stm32_export.frontends.camera.resizing import Size

_FRAMED = {"crop": "cropped and scaled", "pad": "scaled and padded", "stretch": "stretched"}
_MOST_COPIES, _MOST_OF_A_CLASS = 4, 0.2  # of one picture. More than both are a scene that stands still


class PhotoSpool(Spool):
    unit = "photo"

    def __init__(self, scratch: IO[bytes], framing: Framing, native_size: Size) -> None:
        self._scratch, self._framing, self.native_size, self.findings = scratch, framing, native_size, []
        (height, width), size = native_size, "{}x{}".format(*framing.size)
        photos = f"typically {height}x{width}, {_FRAMED[framing.resize]} to {size} (input.resize, input.size)"
        self.reading = {"Photos": Counter([photos]), "Colour": Counter([f"{framing.color} (input.color)"])}
        self._upright: dict[Span, Size] = {}

    def shape(self, split: str) -> tuple[int, int, int]:
        return self._framing.shape(split)

    def decode(self, listing: Listing, folder: str = "") -> list[Sample]:
        samples, dark = [], []
        for outcome in tracked(decode_all(listing, self._framing), "Decoding", len(listing.entries)):
            name, first = folder + outcome.entry.name, self._scratch.tell()
            if outcome.problem:
                self.findings.append(Finding(Cause.unreadable, f"{name} ({outcome.problem})"))
                continue
            self.findings += [Finding(cause, name) for cause in outcome.doubts if cause is not Cause.dark]
            dark += [name] * (Cause.dark in outcome.doubts)
            self._scratch.write(outcome.pixels)
            if len(outcome.train_pixels) != len(outcome.pixels):
                self._scratch.write(outcome.train_pixels)
            span = Span(first, self._scratch.tell())
            samples.append(Sample(outcome.entry, sha256(outcome.pixels).digest(), (span,)))
            self._upright[span] = outcome.upright
        if len(dark) > len(samples) / 2:  # a few black images may well be a class
            self.findings += found(Cause.dark, dark)
        return sorted(samples, key=in_order)

    def rows(self, split: str, samples: list[Sample]) -> tuple[list[Row], Iterable[bytes]]:
        rows = []
        for sample in samples:
            origin, upright = origin_of(sample), self._upright[sample.spans[0]]
            rows.append(
                Row(sample, origin.file, origin._replace(placement=self._framing.placement(upright, split)))
            )
        return rows, self._read(samples, split)

    def with_near_copies(self, samples: list[Sample]) -> list[Sample]:
        same: dict[bytes, bytes] = {}
        distinct = [alike[0] for alike in copies(samples)]
        for of_class in grouped(distinct, lambda sample: sample.entry.label):
            pairs: list[list[tuple[int, int]]] = [[] for _ in of_class]
            for pair in near_copies(self._thumbnails(of_class)):
                for number in pair:
                    pairs[number].append(pair)
            for alike in linked(of_class, pairs):
                if len(alike) <= max(_MOST_COPIES, _MOST_OF_A_CLASS * len(of_class)):
                    same |= {sample.content: alike[0].content for sample in alike}
        return [sample._replace(content=same.get(sample.content, sample.content)) for sample in samples]

    def are_copies(self, samples: list[Sample], originals: list[Sample]) -> list[bool]:
        if not (samples and originals):
            return [False] * len(samples)
        return are_copies(self._thumbnails(samples), self._thumbnails(originals))

    def _thumbnails(self, samples: list[Sample]) -> np.ndarray:
        shape = self.shape("test")
        return thumbnails(np.frombuffer(one, np.uint8).reshape(shape) for one in self._read(samples, "test"))

    def _read(self, samples: list[Sample], split: str) -> Iterator[bytes]:
        length, deployed = math.prod(self.shape(split)), self.shape(split) == self.shape("test")
        for (span,) in (sample.spans for sample in samples):
            self._scratch.seek(span.first if deployed else span.end - length)
            yield self._scratch.read(length)
