"""The optimizer that a config asks for."""

import optax
from ml_collections import ConfigDict

from foundations import learning


def of_config(config: ConfigDict, steps: int, rows: int, batch_size: int) -> optax.GradientTransformation:
    """The config's optimizer, for `steps` batches of `batch_size` out of `rows`."""
    schedule = {name: config[name] for name in ("decay", "clip", "warmup", "weight_decay") if name in config}
    sizes = {"steps": steps, "rows": rows, "batch_size": batch_size}
    return learning.recipe(config.optimizer, config.learning_rate, **sizes, **schedule)
