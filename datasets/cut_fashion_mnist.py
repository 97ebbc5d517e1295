"""Cut fashion_mnist.npz from the full set: python cut_fashion_mnist.py FOLDER_OF_IDX_FILES"""

import gzip
import sys
from pathlib import Path

import numpy as np

CLASSES = [
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
]
TRAIN_PER_CLASS = 940  # as many as fit in 5 MB
TEST_PER_CLASS = 200


def first_of_each_class(folder: Path, prefix: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    images = read_idx(folder / f"{prefix}-images-idx3-ubyte.gz", header_bytes=16).reshape(-1, 28, 28)
    labels = read_idx(folder / f"{prefix}-labels-idx1-ubyte.gz", header_bytes=8)
    kept = np.concatenate([np.flatnonzero(labels == label)[:count] for label in range(len(CLASSES))])
    return images[kept], labels[kept]


def read_idx(file: Path, header_bytes: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header_bytes)


if __name__ == "__main__":
    x_train, y_train = first_of_each_class(Path(sys.argv[1]), "train", TRAIN_PER_CLASS)
    x_test, y_test = first_of_each_class(Path(sys.argv[1]), "t10k", TEST_PER_CLASS)
    out = Path(__file__).with_name("fashion_mnist.npz")
    np.savez_compressed(out, x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test, classes=CLASSES)
