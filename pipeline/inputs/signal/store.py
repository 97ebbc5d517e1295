"""The samples of every recording in one file, beside the splits, and where each split's windows lie in it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pipeline.inputs.signal.windows import cut
from pipeline.runs.signal_format import SignalFormat


@dataclass(frozen=True)
class Store:
    folder: Path
    signal: SignalFormat

    @property
    def samples_file(self) -> Path:
        """Interleaved, with no header: int16 for sound, and float32 for motion."""
        return self.folder / "samples.bin"

    def windows_file(self, split: str) -> Path:
        """Row for row with the split. That of `background` has a row for each of its recordings."""
        return self.folder / f"{split}-windows.npy"

    @cached_property
    def samples(self) -> np.ndarray:
        channels = len(self.signal.channels)
        values = np.memmap(self.samples_file, np.float32 if channels else np.int16, "r")
        return np.asarray(values).reshape(-1, channels or 1)

    def windows(self, split: str) -> np.ndarray:
        return np.load(self.windows_file(split))

    def cut(self, windows: np.ndarray) -> np.ndarray:
        return cut(self.samples, windows, self.signal.window)
