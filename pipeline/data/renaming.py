"""The classes that `data.classes` makes of the data's labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from pipeline.data.class_names import folded
from pipeline.data.entry import few
from stm32_export.errors import Error, did_you_mean


@dataclass(frozen=True)
class Renaming:
    labels_of: dict[str, list[str]] = field(default_factory=dict)  # by class. Empty: each label is a class

    def class_of(self, label: str) -> str:
        """Empty for a label that is dropped."""
        return self._classes.get(folded(label), "") if self.labels_of else label

    def checked(self, labels: Iterable[str]) -> str:
        """Refuses a name that is none of the data's `labels`, and says in words what becomes of those."""
        known = {folded(label): label for label in sorted(set(labels)) if label}
        for label in (label for some in self.labels_of.values() for label in some):
            if folded(label) not in known:
                raise Error(
                    f"data.classes: the data has no label '{label}'. {did_you_mean(label, known.values())}"
                )
        changes = [
            f"{name} is {' and '.join(some)}" for name, some in self.labels_of.items() if some != [name]
        ]
        dropped = [label for label in known.values() if not self.class_of(label)]
        return "; ".join(changes + [f"without {few(dropped)}"] * bool(dropped))

    def in_order(self, classes: list[str]) -> list[str]:
        return [name for name in self.labels_of if name in classes] or classes

    @cached_property
    def _classes(self) -> dict[str, str]:
        return {folded(label): name for name, labels in self.labels_of.items() for label in labels}
