"""The analogies and similarities on which word vectors are scored."""

from typing import NamedTuple

from foundations.data import named
from foundations.data.text import word_files


class WordTests(NamedTuple):
    analogies: list[list[str]]
    similarities: list[tuple[str, str, float]]
    sources: tuple[str, str]
    notes: list[str]


def read_word_tests(analogies: str = "", similarities: str = "", corpus: str = "") -> WordTests:
    """Reads the tests for `WordVectors.score`.

    Args:
        analogies: a file with four words on each line, "word-tests" for the standard English ones, or "small".
        similarities: the same, for pairs of words with a score.
        corpus: the name of the training text, which decides what an empty source means: "word-tests" for "english",
            "small" for "python", and otherwise "word-tests" if that needs no download.
    """
    standard = named.SETS["word-tests"]
    suits = corpus == "english" or (corpus != "python" and named.at_hand(standard))
    usual = "word-tests" if suits else "small"
    sources = (analogies or usual, similarities or usual)
    notes = []
    if "small" in sources:
        notes.append(
            "The small tests are model-labelled, and only show the method; word-tests has the standard English ones."
        )
    if "word-tests" in sources:
        notes.append(f"Tests: Google's analogies and WordSim-353. Credit: {standard.credit}.")
    return WordTests(word_files.read_analogies(sources[0]), word_files.read_similarities(sources[1]), sources, notes)
