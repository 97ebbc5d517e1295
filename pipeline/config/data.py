"""The config's `data` section."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from pipeline.config.base import Section, UserPath


class Data(Section):
    path: UserPath | None = Field(None, description="The labelled samples. Unset: the embedded sample.")
    unlabelled: UserPath | None = Field(
        None, description="A folder or archive of photos for the teacher to label. Its folders mean nothing."
    )
    negatives: UserPath | None = Field(
        None, description="A folder or archive of samples that belong to no class, for the model to reject."
    )
    background: UserPath | None = Field(None, description="A folder or archive of sound to mix in.")
    group: str | None = Field(
        None,
        description="A regular expression. Files whose names give the same match stay in one split. "
        "Unset: the people that the names or a column plainly give. `none` ignores those.",
    )
    val_fraction: float | None = Field(
        None, gt=0, lt=1, description="Share held out for validation, if the data has no such split."
    )
    test_fraction: float | None = Field(
        None, gt=0, lt=1, description="Share held out for the test, if the data has no such split."
    )
    skip_unreadable: bool = Field(False, description="List unreadable files and go on without them.")

    @field_validator("group")
    @classmethod
    def _is_a_pattern(cls, group: str | None) -> str | None:
        try:
            re.compile(group or "")
        except re.error as error:
            raise ValueError(f"'{group}' is no regular expression: {error}") from None
        return group

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if (self.val_fraction or 0) + (self.test_fraction or 0) >= 1:
            raise ValueError("val_fraction and test_fraction leave nothing to train on. Lower them")
        return self
