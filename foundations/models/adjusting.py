"""Changes those settings of a trained model that its weights do not depend on."""

import dataclasses
from typing import Any

import flax.linen as linen

from foundations import nn
from foundations.errors import InputError, require_count, require_share

SHARES = ("dropout", "attention_dropout", "input_dropout")
LENGTHS = ("context", "length")
ADJUSTABLE = (*SHARES, *LENGTHS, "threshold")


def adjusted(part: Any, name: str, value: Any) -> Any:
    """A model, or a `part` of one, with each field called `name` set to `value`. Without one it is `part` itself."""
    if not dataclasses.is_dataclass(part) or isinstance(part, type):
        return part
    changes = {}
    for field in dataclasses.fields(part):
        if field.name == "parent" or not field.init:
            continue
        old = getattr(part, field.name)
        is_table_size = name in LENGTHS and isinstance(part, linen.Module)  # such as the rows of learned positions
        if field.name == name and not is_table_size:
            _require_possible(part, name, value)
            changes[name] = value
            continue
        new = adjusted(old, name, value)
        if new is not old:
            changes[field.name] = new
    return dataclasses.replace(part, **changes) if changes else part


def _require_possible(part: Any, name: str, value: Any) -> None:
    if name in SHARES:
        require_share(name, value)
    if name not in LENGTHS:
        return
    require_count(name, value)
    most = getattr(part, name)
    if getattr(part, "fixed", False) and value != most:
        raise InputError(f"the model concatenates {most:,} tokens, so its {name} cannot change")
    body = getattr(getattr(part, "network", None), "body", None)
    if isinstance(body, nn.Transformer):
        most = body.context
    if value > most:
        raise InputError(f"{name} is {value:,}, and the model takes at most {most:,} tokens")
    if isinstance(body, nn.Window) and body.tokens > value:
        raise InputError(f"the model's window is {body.tokens:,}, which is more than the {name} of {value:,}")
