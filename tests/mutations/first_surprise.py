"""Runs each entry named on the command line on its constructed instances, until a verdict is not the expected one.

Prints, as JSON, where the library was imported from, and that check for each entry that has one.
"""

import json
import sys

import foundations
from foundations.theorems import CATALOGUE, Check, Lab


def first_surprise(name):
    for finding in CATALOGUE[name].checks(Lab()):
        if isinstance(finding, Check) and finding.result.verdict != finding.expected:
            return {"instance": finding.instance, "verdict": finding.result.verdict, "reason": finding.result.reason}
    return None


if __name__ == "__main__":
    with foundations.precision():
        found = {name: first_surprise(name) for name in sys.argv[1:]}
    surprises = {name: check for name, check in found.items() if check}
    print(json.dumps({"library": foundations.__file__, "surprises": surprises}))
