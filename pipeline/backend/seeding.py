"""Seeding a model's first weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from pipeline.backend.frameworks import keras


@contextmanager
def seeded_initializers(seed: int) -> Iterator[None]:
    """As `keras.utils.set_random_seed`, which would also reseed a notebook's own generators for good."""
    seeds = keras.src.backend._SEED_GENERATOR
    before, seeds.generator = getattr(seeds, "generator", None), Random(seed)
    try:
        yield
    finally:
        seeds.generator = before
