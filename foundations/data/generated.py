"""Made-up sentences for the quick runs of `tag` and `translate`."""

import numpy as np

_NOUNS = "cat:gato dog:perro book:libro boat:barco bear:oso house:casa table:mesa door:puerta cow:vaca moon:luna"
_ADJECTIVES = "red:roj white:blanc old:viej new:nuev small:pequeñ tall:alt black:negr quick:rápid"
_VERBS = "sees:ve wants:quiere finds:encuentra paints:pinta follows:sigue buys:compra"
_LINKS = "with:con without:sin under:bajo on:sobre and:y"
_EITHER = ("watch", "book", "plant", "duck", "train", "fish", "park", "bear")  # a noun or a verb, by its place


def sentence_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Draws `count` English sentences of 5 to about 25 words, each with its Spanish translation.

    In Spanish the adjective follows its noun, and agrees with it.
    """
    random = np.random.default_rng(seed)

    def draw(listed: str) -> list[str]:
        return str(random.choice(listed.split())).split(":")

    def phrase() -> list[str]:
        noun, nombre = draw(_NOUNS)
        adjective, stem = draw(_ADJECTIVES)
        article, articulo = draw("the:la one:una" if nombre[-1] == "a" else "the:el one:un")
        if random.random() < 0.5:
            return [f"{article} {noun}", f"{articulo} {nombre}"]
        return [f"{article} {adjective} {noun}", f"{articulo} {nombre} {stem}{nombre[-1]}"]

    def pair() -> tuple[str, str]:
        more = []
        for _ in range(random.integers(6)):
            more.append(draw(_LINKS))
            more.append(phrase())
        parts = [phrase(), draw(_VERBS), phrase(), *more]
        english, spanish = (" ".join(side) + "." for side in zip(*parts, strict=True))
        return english.capitalize(), spanish.capitalize()

    return [pair() for _ in range(count)]


def tagged_sentences(count: int, seed: int = 0) -> list[list[tuple[str, str]]]:
    """Draws `count` sentences, each a list of (word, tag).

    Some words need their context, and many are invented, so that only their ending tells their tag.
    """
    random = np.random.default_rng(seed)

    def word(tag: str, *choices: str, ending: str = "", chance: float = 1.0) -> list[tuple[str, str]]:
        stem = "".join(random.choice(list(letters)) for letters in ("bdfglmprstv", "aeiou", "bdlmnrt"))
        is_invented = bool(ending) and random.random() < 0.4
        form = stem + ending if is_invented else str(random.choice(choices))
        return [(form, tag)] if random.random() < chance else []

    def phrase() -> list[tuple[str, str]]:
        adjective = word("ADJ", "old", "small", "quick", ending="ous", chance=0.4)
        determiner = word("DET", "the", "some", "these", chance=0.7)
        noun = word("NOUN", *_EITHER, ending="ations")
        return determiner + adjective + noun

    def sentence() -> list[tuple[str, str]]:
        adverb = word("ADV", "often", "never", ending="ly", chance=0.3)
        verb = word("VERB", *_EITHER, ending="ize")
        preposition = word("ADP", "near", "with", "under", chance=0.6)
        words = phrase() + adverb + verb + phrase()
        if preposition:
            words += preposition + phrase()
        return words + word("PUNCT", ".")

    return [sentence() for _ in range(count)]
