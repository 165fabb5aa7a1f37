"""From running text to streams of token ids. The tokenizer and the vocabulary never see the test text."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foundations.data import named
from foundations.data.text.texts import Text, read_text
from foundations.data.text.wrappers import unwrapped
from foundations.errors import InputError
from foundations.text import unspaced
from foundations.text.choosing import tokenizer_for, vocabulary_of
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import MARKERS, START, UNKNOWN, Vocabulary, marked


class Corpus(NamedTuple):
    """A running text, as token ids.

    Attributes:
        name: that of its file or data set.
        tokenizer: what cut it into tokens.
        vocabulary: what numbered them.
        train: the training ids, as [tokens]. With tokens that are words, each line lies between `text.START` and
            `text.END`. Otherwise there is one `START`, at the beginning.
        test: the test ids, in the same form.
        notes: what was read, in sentences for the user.
    """

    name: str
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    train: np.ndarray
    test: np.ndarray
    notes: tuple[str, ...] = ()


class Texts(NamedTuple):
    name: str
    train: str
    test: str
    notes: tuple[str, ...]


def read_corpus(
    source: str,
    *,
    test_data: str = "",
    tokenizer: str = "word",
    normalize: str = "",
    language: str = "",
    merges: int = 2000,
    min_count: int = 1,
    progress: Callable[[float], None] | None = None,
    encoding: str = "",
) -> Corpus:
    """Reads a running text, and cuts it into tokens. Project Gutenberg's header and licence are left out.

    Args:
        source: a file, a folder or a data set's name.
        test_data: a second text. By default it is the data set's own, or else the last tenth.
        tokenizer: "word", "character", "whitespace" or "bpe".
        normalize: any of "lowercase", "punctuation", "stop_words" and "stem", separated by commas.
        language: "english" or "spanish", for stop words and stems. By default it is as the text suggests.
        merges: the most that BPE learns.
        min_count: a rarer token is unknown.
        progress: takes the share of BPE's merges that is learnt.
        encoding: as in `read_text`, for both texts.

    Returns:
        The training and test ids, with their tokenizer and vocabulary.
    """
    by_words = tokenizer_for("", tokenizer, normalize, language).by_words
    texts = read_texts(source, test_data, by_words, encoding)
    fitted = tokenizer_for(texts.train, tokenizer, normalize, language).fitted([texts.train], merges, progress)
    tokens = stream(fitted, texts.train)
    vocabulary = vocabulary_of(tokens, min_count, fitted.pieces)
    train = vocabulary.encode(tokens)
    test = vocabulary.encode(stream(fitted, texts.test))
    for side, ids in (("training", train), ("test", test)):
        if not count_targets(ids):
            raise InputError(f"{texts.name} leaves no {side} token; give a longer text, or a second one as test_data")
    read = f"Read {texts.name}: {count_targets(train):,} tokens train, of {len(vocabulary) - len(MARKERS):,} kinds."
    notes = (read, *texts.notes, fitted.describe(), describe_test(test, fitted))
    return Corpus(texts.name, fitted, vocabulary, train, test, notes)


def stream(tokenizer: Tokenizer, text: str) -> list[str]:
    """With tokens that are words, each line is a sentence. Otherwise the whole text is one, which never ends."""
    if tokenizer.by_words:
        return marked(map(tokenizer.split, text.split("\n")))
    return ["<s>", *tokenizer.split(text)]


def read_body(source: str, role: str = "train", encoding: str = "") -> Text:
    """`read_text`, without what surrounds a corpus, such as a licence."""
    whole = read_text(source, role, encoding=encoding)
    body, notes = unwrapped(whole.text, whole.name)
    return Text(whole.name, body, (*whole.notes, *notes))


def read_texts(source: str, test_data: str, by_words: bool, encoding: str = "") -> Texts:
    """The training and test texts, before they are cut into tokens."""
    name, text, notes = read_body(source, encoding=encoding)
    test_source = named.test_source(source, test_data)
    if test_source:
        test = read_body(test_source, named.role_in(test_source, "test"), encoding)
        return Texts(name, text, test.text, tuple(dict.fromkeys([*notes, *test.notes])))
    cut = _start_of_last_tenth(text, by_words)
    return Texts(name, text[:cut], text[cut:], (*notes, "The last tenth is the test text."))


def _start_of_last_tenth(text: str, by_words: bool) -> int:
    """With words, this is the start of a line if one is near, or else the start of a word, if there are spaces."""
    cut = int(0.9 * len(text))
    if not by_words:
        return cut
    line = _nearest_after("\n", text, cut)
    if line and abs(line - cut) <= max(0.05 * len(text), 20):
        return line
    if unspaced.lacks_spaces(text):
        return cut
    return _nearest_after(" ", text, cut) or len(text)


def _nearest_after(mark: str, text: str, cut: int) -> int:
    """The place just after the mark that is nearest to `cut`, or 0 if the text has none."""
    end = len(text.rstrip())
    marks = [text.find(mark, cut, end), text.rfind(mark, 0, min(cut, end))]
    places = [place + 1 for place in marks if place > 0]
    return min(places, key=lambda place: abs(place - cut), default=0)


def count_targets(ids: np.ndarray) -> int:
    """The number of tokens that a model would predict, which is all but the starts of sentences."""
    return int(np.sum(ids != START))


def describe_test(ids: np.ndarray, tokenizer: Tokenizer) -> str:
    unknown = np.sum(ids == UNKNOWN)
    told = f"{count_targets(ids):,} tokens test; {unknown:,} of them are unknown, and are scored as <unk>."
    if tokenizer.by_words:
        told += " A line is a sentence, and its end is a token too."
    return told
