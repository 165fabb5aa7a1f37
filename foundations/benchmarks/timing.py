"""Times contenders in turn, so that a machine's changes of pace fall on all of them."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np


def in_turn(
    contenders: dict[str, Callable[[int], Any]], rounds: int, progress: Callable[[float], None]
) -> dict[str, tuple[float, list]]:
    """For each contender, the median seconds and what each round gave. It is handed the round's number."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    results: dict[str, list] = {name: [] for name in contenders}
    for number in range(rounds):
        for place, (name, contender) in enumerate(contenders.items()):
            progress((number + place / len(contenders)) / rounds)
            start = time.perf_counter()
            results[name].append(contender(number))
            seconds[name].append(time.perf_counter() - start)
    return {name: (float(np.median(seconds[name])), results[name]) for name in contenders}
