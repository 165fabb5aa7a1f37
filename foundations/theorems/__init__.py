"""The catalogue: each result, with the checks that it must pass and those that it must fail."""

from foundations.theorems.catalogue import CATALOGUE, NOTATION, select
from foundations.theorems.entry import Check, Entry, Form
from foundations.theorems.lab import Lab

__all__ = ["CATALOGUE", "NOTATION", "Check", "Entry", "Form", "Lab", "select"]
