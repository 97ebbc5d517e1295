"""Running make and the command as a user does, on photos made for the purpose."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
TINYKILN = [sys.executable, "-P", "-c", "from pipeline.commands.cli import main; main()"]

needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def call(*command, cwd=ROOT, status=0, **environment):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def write_photos(folder, classes=("cat", "dog"), count=4, size=(12, 20)):
    """Noisy photos in which each class has a brightness of its own in each channel."""
    rng = np.random.default_rng(0)
    for index, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        colour = [200 if (index + 1) >> channel & 1 else 50 for channel in range(3)]
        for number in range(count):
            pixels = np.clip(rng.normal(colour, 20, (*size, 3)), 0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return folder


def snapshot(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
