"""This process's place in a `TF_CONFIG` job. Imports no TensorFlow."""

import json
import os

from stm32_export.errors import Error

_EXAMPLE = '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'


def is_chief() -> bool:
    """Whether this process writes the run folder. One that works alone does."""
    return _place()[0] == 0


def worker_count() -> int:
    return _place()[1]


def _place() -> tuple[int, int]:
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not config:
            return 0, 1
        cluster = config["cluster"]
        tasks = [(kind, index) for kind in ("chief", "worker") for index in range(len(cluster.get(kind, ())))]
        return tasks.index((config["task"]["type"], config["task"].get("index", 0))), len(tasks)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Error(
            f"TF_CONFIG must name a cluster and this process's task in it, like {_EXAMPLE}"
        ) from error
