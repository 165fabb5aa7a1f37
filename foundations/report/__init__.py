"""Shows results: in the terminal, as figure files, and as one HTML page."""

from foundations.figures import Bars, Curves, HeatMap, Series, over_seeds
from foundations.report.model import Report, Section
from foundations.report.showing import compare, comparison, show, verdicts

__all__ = [
    "Bars",
    "Curves",
    "HeatMap",
    "Report",
    "Section",
    "Series",
    "compare",
    "comparison",
    "over_seeds",
    "show",
    "verdicts",
]
