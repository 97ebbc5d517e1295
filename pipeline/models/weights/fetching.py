"""Finds a weights file: in the user's folder, in a cache, or else at its publisher. Nothing is sent."""

import os
import shutil
import sys
import textwrap
from collections.abc import Collection
from pathlib import Path

from pipeline.catalog.weights import ALL, Weights
from stm32_export.errors import Error
from stm32_export.files import file_digest

FOLDER_VARIABLE = "TINYKILN_WEIGHTS"
_SILENT_SECONDS = 15  # after which a server counts as gone
_RETRIES = 3  # after 1, 2 and 3 seconds

_CARRY = (
    f"run `tinykiln download FOLDER` on a machine that is online, and name that folder in {FOLDER_VARIABLE}"
)
_WITHOUT = (
    "To train a less accurate model instead, set model.weights=none to do without ImageNet weights, "
    "or teacher.name=none to do without the teacher."
)


class Unavailable(Error):
    """A weights file is not here, and the user has forbidden downloads. Only then may a run go on without."""


def fetch(weights: Weights) -> Path:
    """A file that is whole, and holds these weights."""
    if file := _users_copy(weights):
        from pipeline.models.weights.reading import shapes_digest

        if shapes_digest(file) != weights.shapes:
            raise Error(f"{file} is cut short, or is not {weights.title}. Replace or remove it. {_WITHOUT}")
        return file
    for file in _cached_copies(weights):
        if file_digest(file) == weights.sha256:
            return file
    return _download(weights)


def is_on_disk(weights: Weights) -> bool:
    """Quick, and it checks nothing of the content."""
    return bool(_users_copy(weights) or _cached_copies(weights))


def has_come(files: Collection[str]) -> bool:
    """Whether one of these files, which could not be had before, is here now."""
    return any(is_on_disk(weights) for weights in ALL if weights.file in files)


def download_all(folder: Path | None = None) -> None:
    """Gets every file that can be had, and copies them to `folder` for another machine."""
    problems = []
    for weights in ALL:
        try:
            file = fetch(weights)
        except Error as error:
            problems.append(str(error).removesuffix(_WITHOUT).rstrip())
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


def _cache_folder(weights: Weights) -> Path:
    """Keras' own cache, so that a MobileNet which the user has already is not fetched again."""
    return Path(os.getenv("KERAS_HOME") or "~/.keras", "models", weights.repository or "").expanduser()


def _cached_copies(weights: Weights) -> list[Path]:
    files = [_cache_folder(weights) / weights.file]
    if weights.repository:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(weights.repository, weights.file, revision=weights.source)
        files += [Path(found)] if isinstance(found, str) else []
    return [file for file in files if file.is_file()]


def _download(weights: Weights) -> Path:
    import pooch
    from huggingface_hub import constants, hf_hub_url
    from requests import RequestException
    from tqdm import tqdm

    if constants.is_offline_mode():
        raise Unavailable(
            f"{weights.title} cannot be downloaded (HF_HUB_OFFLINE is set). To use it, {_CARRY}."
        )
    url = f"{weights.source}/{weights.file}"
    if weights.repository:
        url = hf_hub_url(weights.repository, weights.file, revision=weights.source)
    folder = _cache_folder(weights)
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {weights.title} to {folder}", flush=True)
    cache = pooch.Pooch(folder, "", {weights.file: weights.sha256}, {weights.file: url}, _RETRIES)
    timeout = max(_SILENT_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT)
    # Standard error goes to the run's log. With no terminal, there is no bar.
    with tqdm(total=1, file=sys.stdout, disable=None, unit="B", unit_scale=True, leave=False) as bar:
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=timeout)
        try:
            return Path(cache.fetch(weights.file, downloader=downloader))
        except (RequestException, ValueError) as error:  # the second is for another hash
            raise Error(
                f"{weights.title} cannot be downloaded ({_first_cause(error)}), in {1 + _RETRIES} tries. "
                f"Give the command again, or {_CARRY}. {_WITHOUT}"
            ) from error


def _first_cause(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", under the libraries' long ones."""
    if earlier := error.__cause__ or error.__context__:
        return _first_cause(earlier)
    return textwrap.shorten(getattr(error, "strerror", None) or str(error), 80, placeholder=" ...")
