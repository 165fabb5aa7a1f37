"""Which errors are the user's to mend, and how they are told."""

import re

from foundations.errors import InputError
from foundations.run.exiting import BAD_INPUT, tell


def as_input_error(error: BaseException) -> InputError | None:
    """The error in the user's terms, or None if nothing foresaw it."""
    if isinstance(error, InputError):
        return error
    if lacks_devices(error):
        from foundations.hardware import MENDING

        return InputError(f"JAX cannot start its devices: {error} {MENDING}")
    if _is_out_of_memory(error):
        cause = str(error).partition("\n")[0] or "no more could be had"
        return InputError(f"out of memory ({cause:.200}); lower the sizes, or use less data")
    return None


def lacks_devices(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and "Unable to initialize backend" in str(error)


def _is_out_of_memory(error: BaseException) -> bool:
    """Python and NumPy raise MemoryError, and JAX a RuntimeError that says so."""
    says_so = isinstance(error, RuntimeError) and re.search("RESOURCE_EXHAUSTED|Out of memory", str(error))
    return isinstance(error, MemoryError) or bool(says_so)


def in_one_line(error: BaseException) -> str:
    return " ".join(str(error).splitlines())


def refuse(error: InputError) -> int:
    tell(f"error: {in_one_line(error)}")
    return BAD_INPUT
