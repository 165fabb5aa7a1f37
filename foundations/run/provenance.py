"""What results.json records of where its numbers came from."""

import importlib.metadata
import platform
from typing import Any

from foundations import __version__


def environment(precision: str = "widest") -> dict[str, Any]:
    import jax

    from foundations import hardware

    return {
        "foundations": __version__,
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in ("jax", "optax", "numpy")},
        "backend": jax.default_backend(),
        "device": jax.devices()[0].device_kind,
        "devices": jax.device_count(),
        "processes": jax.process_count(),
        **hardware.arithmetic(precision),
    }
