"""Runs the entries named on the command line on their constructed instances, until a verdict is not the expected one.

Prints, as JSON, where the library was imported from, and that check, or null if there is none.
"""

import json
import sys

import foundations
from foundations.theorems import CATALOGUE, Check, Lab


def first_surprise(names):
    for name in names:
        for finding in CATALOGUE[name].checks(Lab()):
            if isinstance(finding, Check) and finding.result.verdict != finding.expected:
                return f"{name}: {finding.instance}: {finding.result.verdict}: {finding.result.reason}"
    return None


if __name__ == "__main__":
    with foundations.precision():
        surprise = first_surprise(sys.argv[1:])
    print(json.dumps({"library": foundations.__file__, "surprise": surprise}))
