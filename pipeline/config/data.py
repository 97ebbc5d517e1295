"""The config's `data` section."""

import re
import unicodedata
from typing import Any, Self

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
    classes: dict[str, list[str]] | None = Field(
        None,
        min_length=1,
        description="The model's classes in order, each with its label or labels in the data, as in "
        "`{walking: walking, stairs: [up, down]}`; or just a list of labels. Other labels are dropped. "
        "Unset: every label, sorted.",
    )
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

    @field_validator("classes", mode="before")
    @classmethod
    def _lists_of_labels(cls, written: Any) -> Any:
        if not isinstance(written, list | dict):
            return written
        classes, owners = {}, dict[str, str]()
        for key, value in (
            written.items() if isinstance(written, dict) else zip(written, written, strict=True)
        ):
            labels = value if isinstance(value, list) else [key if value is None else value]
            if not labels or not all(isinstance(label, str | int | float) for label in (key, *labels)):
                raise ValueError(
                    "write a list of labels, or each class with its labels, as in {stairs: [up, down]}"
                )
            name = unicodedata.normalize("NFC", str(key)).strip()
            classes[name] = list(map(str, labels))
            for label in classes[name]:
                if owners.setdefault(label.casefold() if len(label) > 1 else label, name) != name:
                    raise ValueError(f"'{label}' is given to two classes. Keep it in one")
        return classes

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
