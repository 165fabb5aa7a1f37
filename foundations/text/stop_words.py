"""Articles, prepositions, conjunctions, pronouns and auxiliaries. Negations are not here: they change the meaning."""

_LISTS = {
    "english": """
        a an the this that these those some any each such
        about at by for from in into of on onto to upon with
        and as because if or so than then while
        i me my we us our you your he him his she her it its they them their
        what which who whom whose when where how there here
        am is are was were be been being do does did have has had having will would shall
    """,
    "spanish": """
        el la lo los las un una unos unas al del este esta esto estos estas ese esa eso esos esas aquel aquella
        a ante con de desde en entre hacia hasta para por según sobre tras
        y e o u que porque pues si como cuando donde
        yo me mi mis mí tú te tu tus ti él ella ellos ellas le les se su sus nos nosotros nosotras os usted ustedes
        cual cuales quien quienes cuyo cuya
        soy eres es somos son era eran fue fueron ser sido está están estaba estar he has ha hemos han había habían hay
    """,
}
STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}


def guess_language(text: str, least: float = 0.2) -> str | None:
    """The language whose stop words are commonest in the text, or None unless they exceed the share `least` of it."""
    words = text[:200_000].lower().split()
    counts = {language: sum(word in listed for word in words) for language, listed in STOP_WORDS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > least * len(words) else None
