"""Finds a weights file: in the user's folder, in a cache, or else at its publisher. Nothing is sent."""

import os
import shutil
import sys
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pipeline.catalog.weights import ALL, Weights
from stm32_export.errors import Error
from stm32_export.files import file_digest

FOLDER_VARIABLE = "TINYKILN_WEIGHTS"
_SILENT_SECONDS = 15  # after which a server counts as gone


class Unavailable(Error):
    """A weights file cannot be had. The message is one line, and names the fix."""


def fetch(weights: Weights) -> Path:
    """A file that is whole, and holds these weights."""
    if file := _users_copy(weights):
        from pipeline.models.weights.reading import shapes_digest

        if shapes_digest(file) != weights.shapes:
            raise Unavailable(f"{file} is cut short, or is not {weights.title}. Replace it, or remove it.")
        return file
    cached = _cached(weights)
    if cached.is_file() and file_digest(cached) == weights.sha256:
        return cached
    try:
        return _download(weights)
    except Exception as error:  # two HTTP libraries, with no base class in common
        raise Unavailable(
            f"{weights.title} cannot be downloaded ({_first_cause(error)}). Run `tinykiln download FOLDER` "
            f"on a machine that is online, and name that folder in {FOLDER_VARIABLE}."
        ) from error


def is_on_disk(weights: Weights) -> bool:
    """Quick, and it checks nothing of the content."""
    return bool(_users_copy(weights)) or _cached(weights).is_file()


def has_come(files: Collection[str]) -> bool:
    """Whether one of these files, which could not be had before, is here now."""
    return any(is_on_disk(weights) for weights in ALL if weights.file in files)


def download_all(folder: Path | None = None) -> None:
    """Gets every file that can be had, and copies them to `folder` for another machine."""
    problems = []
    for weights in ALL:
        try:
            file = fetch(weights)
        except Unavailable as error:
            problems.append(str(error))
            continue
        if folder and folder.resolve() != file.parent.resolve():
            folder.mkdir(parents=True, exist_ok=True)
            file = shutil.copyfile(file, folder / f"{weights.file}.partial").replace(folder / weights.file)
        print(f"{weights.title}: {file}")
    if problems:
        raise Error("\n".join(problems))


def _users_copy(weights: Weights) -> Path | None:
    folder = os.getenv(FOLDER_VARIABLE)
    file = Path(folder).expanduser() / weights.file if folder else None
    return file if file and file.is_file() else None


def _cached(weights: Weights) -> Path:
    """Each publisher's own cache, so that a file which the user has already is not fetched again."""
    if "://" in weights.source:
        return Path(os.getenv("KERAS_HOME") or "~/.keras").expanduser() / "models" / weights.file
    from huggingface_hub.constants import HF_HUB_CACHE

    repository, commit = weights.source.split("@")
    return Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots", commit, weights.file)


def _download(weights: Weights) -> Path:
    import huggingface_hub as hub
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **given: Any) -> None:
            # Standard error goes to the run's log. With no terminal, there is no bar.
            ours = {"file": sys.stdout, "disable": None, "desc": None, "unit": "B", "unit_scale": True}
            super().__init__(**given | ours, leave=False)

    if hub.constants.is_offline_mode():
        raise Unavailable("HF_HUB_OFFLINE is set")
    cached = _cached(weights)
    print(f"Downloading {weights.title} to {cached.parent}", flush=True)
    if "://" in weights.source:
        import pooch

        with Bar(total=1) as bar:
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=_SILENT_SECONDS)
            url = f"{weights.source}/{weights.file}"
            file = pooch.retrieve(url, weights.sha256, cached.name, cached.parent, downloader=downloader)
        return Path(file)
    repository, commit = weights.source.split("@")
    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    # Asked once, because the download itself keeps trying a server that is gone for minutes.
    url = hub.hf_hub_url(repository, weights.file, revision=commit)
    hub.get_hf_file_metadata(url, token=False, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    file = hub.hf_hub_download(
        repository, weights.file, revision=commit, token=False, force_download=True, tqdm_class=Bar
    )
    if file_digest(Path(file)) != weights.sha256:
        Path(file).unlink()
        raise Unavailable("its SHA256 hash is not the publisher's")
    return Path(file)


def _first_cause(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", under the libraries' long ones."""
    if earlier := error.__cause__ or error.__context__:
        return _first_cause(earlier)
    return textwrap.shorten(getattr(error, "strerror", None) or str(error), 80, placeholder=" ...")
