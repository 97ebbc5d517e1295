"""The quick step before any stage: check the settings, settle the plan, and tell what is stale."""

from dataclasses import dataclass

from pipeline.backend.cluster import is_chief
from pipeline.config.schema import Config
from pipeline.config.validation import named_files
from pipeline.data.listing import Listing, scan
from pipeline.runs.fingerprint import digest, fingerprints
from pipeline.runs.graph import PREPARATORY, STAGES, steps_to
from pipeline.runs.job import Plan
from pipeline.runs.memo import once
from pipeline.runs.planning import check_callbacks, check_transforms, settle
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Settings
from stm32_export.errors import Error, did_you_mean


@dataclass(frozen=True)
class Prepared:
    folder: RunFolder
    settings: Settings
    config: Config
    listing: Listing
    plan: Plan
    fingerprints: dict[str, str]

    def inputs(self, stage: str) -> str:
        """A digest of the fingerprint and of the earlier stages' files as they are now.

        Those can change under one fingerprint: a deleted model may be trained again with other callbacks.
        """
        earlier = [name for name in steps_to(stage)[:-1] if name not in PREPARATORY]
        earlier += filter(self.is_current, STAGES[stage].also_shows)
        return digest([self.fingerprints[stage], [self.folder.record(name).get("files") for name in earlier]])

    def is_current(self, stage: str) -> bool:
        """The one place that decides whether a stage must run."""
        return self.folder.record(stage).get("inputs") == self.inputs(stage)


def prepare(folder: RunFolder, settings: Settings) -> Prepared:
    config = settings.config()
    _check_places(folder, config)
    if transforms := config.augment.model_dump()["transforms"]:
        source = settings.source_of("augment.transforms")
        once(folder, transforms, check_transforms, config, source)
    if callbacks := config.train.model_dump()["callbacks"]:
        once(folder, callbacks, check_callbacks, config, settings.source_of("train.callbacks"))

    listing = scan(config.data.path, folder.cache if is_chief() else None, folder.path)
    _check_class_weights(config, listing.classes, settings.source_of("train.class_weights"))

    target = config.target.model_dump(exclude={"compiler"})
    keys = config.model_dump(include={"input": True, "model": True, "quantize": {"per_channel_dense"}})
    settled = once(folder, [keys, target, listing.digest], settle, config, listing)
    plan = Plan(**settled | {"size": tuple(settled["size"])})
    return Prepared(folder, settings, config, listing, plan, fingerprints(config, plan, listing.digest))


def _check_places(folder: RunFolder, config: Config) -> None:
    """A run must not write where it reads, nor over the user's files."""
    for stage in STAGES:
        folder.check_ours(stage)
        for key, path in named_files(config.model_dump()):
            if path.is_relative_to(folder.path / stage):
                raise Error(
                    f"{key} is in {folder.path / stage}, which this run replaces. "
                    "Copy it out, or name another run folder with RUN or --run."
                )


def _check_class_weights(config: Config, classes: list[str], source: str) -> None:
    weights = config.train.class_weights
    for name in map(str, weights if isinstance(weights, dict) else ()):
        if name not in classes:
            raise Error(
                f"{source}: train.class_weights: there is no class '{name}'. {did_you_mean(name, classes)}"
            )
