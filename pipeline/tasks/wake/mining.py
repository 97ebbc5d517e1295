"""Hears the negatives in new voices and at new paces, and keeps the moments most like a word."""

from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d

from pipeline.backend.cluster import is_chief
from pipeline.backend.cores import on_every_core
from pipeline.backend.devices import local, strategy
from pipeline.backend.forward import forward
from pipeline.backend.frameworks import keras, tf
from pipeline.tasks.wake.acoustics import VOICES, Acoustics
from pipeline.tasks.wake.batches import Miner
from pipeline.tasks.wake.network import FEATURES, LOGITS
from pipeline.tasks.wake.scripts import Scriptwriter
from pipeline.tasks.wake.shaping import HOP, POOLED
from stm32_export.files import replacing

_ROWS, _FRAMES = 40, 500  # heard at once. The layers share their work between windows, as on the chip
_PASSES = (1, 24)  # an epoch; the most is 2.7 hours
_KEPT_A_PASS = 50
_MINING = 2  # a random stream apart from the batches'


def miner(model: keras.Model, acoustics: Acoustics, window: int, seed: int, checkpoints: Path) -> Miner:
    """It hears with the weights that `model` has when it is called, and keeps its finds for a resumed run."""
    bank = acoustics.bank
    passes = int(np.clip(2 * len(bank.speech) // (_ROWS * _FRAMES), *_PASSES))

    def leads(inputs: tf.Tensor) -> tf.Tensor:
        """For each hop, how far the likeliest word's logit is above that of no word."""
        features = forward(model, inputs).outputs[FEATURES]
        logits = model.get_layer(LOGITS)(tf.nn.max_pool2d(features, (1, POOLED), 1, "VALID"))[:, 0]
        return tf.reduce_max(logits[..., :-1], axis=2) - logits[..., -1]

    signature = [tf.TensorSpec((_ROWS, 1, _FRAMES, model.input_shape[-1]), tf.uint8)]
    traced = tf.function(
        lambda inputs: local(strategy().run(leads, (inputs,))), input_signature=signature, autograph=False
    ).get_concrete_function()

    def listened(key: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng = np.random.default_rng(key)
        scripts = Scriptwriter(bank, _FRAMES, rng).speech(_ROWS, mosaic=True)
        voices = rng.integers(VOICES, size=_ROWS)
        inputs = acoustics.at_a_distance(acoustics.voiced(bank.levels(scripts), voices), rng)
        return scripts, voices, traced(inputs).numpy()

    def mine(epoch: int) -> np.ndarray:
        file = checkpoints / f"mined-{epoch}.npy"
        if file.exists():
            return np.load(file)
        heard = on_every_core(listened, ([seed, _MINING, epoch, number] for number in range(passes)))
        scripts, voices, lead = map(np.concatenate, zip(*heard, strict=True))
        peaks = np.where(lead == maximum_filter1d(lead, 2 * POOLED + 1, axis=1), lead, -np.inf)
        strongest = np.argsort(-peaks, axis=None, kind="stable")[: passes * _KEPT_A_PASS]
        rows, hops = np.unravel_index(strongest, peaks.shape)
        mined = np.column_stack(
            [scripts[rows[:, None], HOP * hops[:, None] + np.arange(window)], voices[rows]]
        )
        if is_chief():
            with replacing(file) as stream:
                np.save(stream, mined)
        return mined

    return mine
