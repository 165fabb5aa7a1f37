"""One command on several processes or hosts. All run the same code, and share the work of their devices.

The first has the work directory. Each other one works in a temporary copy, so that all resume alike, and keeps quiet.
"""

import contextlib
import io
import os
import re
import socket
import sys
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from foundations.errors import InputError

SETTINGS = ("FOUNDATIONS_COORDINATOR", "FOUNDATIONS_PROCESSES", "FOUNDATIONS_PROCESS_ID")
JOIN_SECONDS, SILENT_SECONDS = 120, 30
KEPT = ("config.json", "checkpoints", "ensembles", "parts", "figures", "runs.json")  # what a resumed run reads


@contextlib.contextmanager
def joined(request: str) -> Iterator[None]:
    """Joins the other processes, if the environment names any. All must have the same `request`."""
    given = [os.environ.get(name, "") for name in SETTINGS]
    if not any(given):
        yield
        return
    import jax

    from foundations import devices

    address, count, number = given
    if not (
        re.fullmatch(r".+:\d{1,5}", address) and count.isdecimal() and number.isdecimal() and int(number) < int(count)
    ):
        raise InputError(
            f"set {SETTINGS[0]} to HOST:PORT, {SETTINGS[1]} to a count, and {SETTINGS[2]} to a number from 0"
        )
    print(f"Process {number} of {count} is waiting for the others at {address}.", file=sys.stderr, flush=True)
    host, _, port = address.rpartition(":")
    (_await_first if int(number) else _require_free)(host.strip("[]"), int(port))
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    waits = {"initialization_timeout": JOIN_SECONDS, "heartbeat_timeout_seconds": SILENT_SECONDS}
    where = {"coordinator_bind_address": address, "cluster_detection_method": "deactivate"}
    jax.distributed.initialize(address, int(count), int(number), **waits, **where)  # type: ignore[arg-type]
    own = f"{request} {jax.__version__} {jax.local_device_count()}"
    devices.require_agreement(own.encode(), "another command, jax or number of devices")
    with contextlib.ExitStack() as quiet:
        if not is_first():
            sink = quiet.enter_context(Path(os.devnull).open("w"))
            quiet.enter_context(contextlib.redirect_stdout(sink))
            quiet.enter_context(contextlib.redirect_stderr(sink))
        yield


def is_first() -> bool:
    return not int(os.environ.get(SETTINGS[2]) or 0)


def is_lost(error: BaseException) -> bool:
    """Whether it came from an exchange with a process that has gone."""
    return _several() and bool(re.search("gloo|nccl|coordination", str(error), re.IGNORECASE))


def leave(status: int) -> int:
    """After a failure. An ordinary exit would wait for the other processes, which may be waiting for this one."""
    if _several():
        sys.stdout.flush()
        sys.stderr.flush()
        if is_first():
            time.sleep(2)  # so that those with the same error can report it
        os._exit(status)
    return status


def copy_from_first(folder: Path) -> None:
    if not _several():
        return
    import numpy as np
    from jax.experimental.multihost_utils import broadcast_one_to_all

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path in [*folder.glob("*"), *folder.glob("*/*")]:
            if is_first() and path.name in KEPT:
                archive.add(path, path.relative_to(folder))
    words = np.frombuffer(packed.getvalue(), np.uint32)
    length = int(broadcast_one_to_all(np.uint32(len(words))))
    words = broadcast_one_to_all(words if is_first() else np.zeros(length, np.uint32))
    if not is_first():
        with tarfile.open(fileobj=io.BytesIO(words.astype(np.uint32).tobytes())) as archive:
            archive.extractall(folder, filter="data")


def _several() -> bool:
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()


def _require_free(host: str, port: int) -> None:
    """Here and below, JAX would crash."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"process 0 cannot listen at {host}:{port} ({error}); mend {SETTINGS[0]}") from None


def _await_first(host: str, port: int) -> None:
    end = time.monotonic() + JOIN_SECONDS
    while time.monotonic() < end:
        with contextlib.suppress(OSError), socket.create_connection((host, port), timeout=5):
            return
        time.sleep(0.2)
    raise InputError(f"process 0 did not answer at {host}:{port} in {JOIN_SECONDS} s; start it, or mend {SETTINGS[0]}")
