"""Seeding a model's first weights."""

from contextlib import AbstractContextManager
from random import Random
from unittest.mock import patch


def seeded_initializers(seed: int) -> AbstractContextManager[object]:
    """As `keras.utils.set_random_seed`, which would also reseed a notebook's own generators for good."""
    return patch("tf_keras.src.backend._SEED_GENERATOR.generator", Random(seed), create=True)
