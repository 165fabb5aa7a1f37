"""Made-up sentences for the quick runs of `tag` and `translate`."""

import numpy as np

_NOUNS = "cat:gato dog:perro book:libro boat:barco bear:oso house:casa table:mesa door:puerta cow:vaca moon:luna"
_ADJECTIVES = "red:roj white:blanc old:viej new:nuev small:pequeñ tall:alt black:negr quick:rápid"
_VERBS = "sees:ve wants:quiere finds:encuentra paints:pinta follows:sigue buys:compra"
_LINKS = "with:con without:sin under:bajo on:sobre and:y"
_EITHER = ("watch", "book", "plant", "duck", "train", "fish", "park", "bear")  # a noun or a verb, by its place


def sentence_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """English and Spanish, of 5 to about 25 words. In Spanish the adjective follows its noun, and agrees with it."""
    random = np.random.default_rng(seed)

    def draw(listed: str) -> list[str]:
        return str(random.choice(listed.split())).split(":")

    def phrase() -> list[str]:
        (noun, nombre), (adjective, stem) = draw(_NOUNS), draw(_ADJECTIVES)
        article, articulo = draw("the:la one:una" if nombre[-1] == "a" else "the:el one:un")
        if random.random() < 0.5:
            return [f"{article} {noun}", f"{articulo} {nombre}"]
        return [f"{article} {adjective} {noun}", f"{articulo} {nombre} {stem}{nombre[-1]}"]

    def pair() -> tuple[str, str]:
        more = [part for _ in range(random.integers(6)) for part in (draw(_LINKS), phrase())]
        english, spanish = (" ".join(side) + "." for side in zip(phrase(), draw(_VERBS), phrase(), *more, strict=True))
        return english.capitalize(), spanish.capitalize()

    return [pair() for _ in range(count)]


def tagged_sentences(count: int, seed: int = 0) -> list[list[tuple[str, str]]]:
    """Words and their tags. Some words need their context, and many are invented, so that only their ending tells."""
    random = np.random.default_rng(seed)

    def word(tag: str, *choices: str, ending: str = "", chance: float = 1.0) -> list[tuple[str, str]]:
        stem = "".join(random.choice(list(letters)) for letters in ("bdfglmprstv", "aeiou", "bdlmnrt"))
        form = stem + ending if ending and random.random() < 0.4 else str(random.choice(choices))
        return [(form, tag)] * int(random.random() < chance)

    def phrase() -> list[tuple[str, str]]:
        adjective = word("ADJ", "old", "small", "quick", ending="ous", chance=0.4)
        return word("DET", "the", "some", "these", chance=0.7) + adjective + word("NOUN", *_EITHER, ending="ations")

    def sentence() -> list[tuple[str, str]]:
        verb = word("ADV", "often", "never", ending="ly", chance=0.3) + word("VERB", *_EITHER, ending="ize")
        place = word("ADP", "near", "with", "under", chance=0.6)
        return phrase() + verb + phrase() + (place and place + phrase()) + word("PUNCT", ".")

    return [sentence() for _ in range(count)]
