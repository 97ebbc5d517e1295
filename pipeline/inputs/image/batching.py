"""Photos, augmented on their way to the model."""

from dataclasses import dataclass, field

import numpy as np

from pipeline.inputs.image.transforms import Transforms
from pipeline.training.augmenting import Context
from pipeline.training.batches import Batches, Rows


@dataclass
class PhotoBatches(Batches):
    images: Rows = field(kw_only=True)  # one for each target

    def augmented(self, rows: np.ndarray, context: Context) -> np.ndarray:
        if not hasattr(self._thread, "transforms"):
            self._thread.transforms = Transforms(self.transforms)
        return self._thread.transforms(self.images[rows], context)
