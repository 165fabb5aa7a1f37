"""Any text as LaTeX that prints it, under pdflatex with no package and in either of the usual font encodings."""

import itertools
import re
import string
import unicodedata

from foundations.report.escaping import printable

# It takes letters that pdflatex has no font for, and their codes. A document that can set them defines it first.
FALLBACK = r"\unicodetext"
DEFINITION = rf"\providecommand{{{FALLBACK}}}[2]{{#2}}%"

_MATH = (
    r"−- ‖\Vert ≤\leq ≥\geq ≠\neq ≈\approx ∼\sim ≡\equiv ∝\propto ±\pm ×\times ÷\div ·\cdot ∘\circ "
    r"∞\infty ∇\nabla ∂\partial √\surd ∑\sum ∏\prod ∫\int ∈\in ∉\notin ⊂\subset ⊆\subseteq ∪\cup ∩\cap ∅\emptyset "
    r"∀\forall ∃\exists ¬\neg →\rightarrow ←\leftarrow ↑\uparrow ↓\downarrow ↔\leftrightarrow ⇒\Rightarrow ↦\mapsto "
    r"↵\hookleftarrow ⟨\langle ⟩\rangle ⌈\lceil ⌉\rceil ⌊\lfloor ⌋\rfloor ′{}' ″{}'' ℓ\ell ℝ\mathbf{R} 𝔼\mathbf{E} "
    r"⁄/ µ\mu ε\varepsilon ϵ\epsilon φ\varphi ϕ\phi ς\varsigma λ\lambda Λ\Lambda οo"
)
_GREEK = "αβγδζηθικμνξπρστυχψωΓΔΘΞΠΣΥΦΨΩ"  # TeX's names for these are Unicode's
_COMMANDS = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",  # the default encoding has a straight quote only in this font
    "␣": r"\textvisiblespace{}",
    "\xa0": "~",
    **{entry[0]: f"${entry[1:]}$" for entry in _MATH.split()},
    **{letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$" for letter in _GREEK if letter.islower()},
    **{letter: f"$\\{unicodedata.name(letter).split()[-1].title()}$" for letter in _GREEK if letter.isupper()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)),
    **{letter: rf"{{\fontencoding{{T1}}\selectfont {letter}}}" for letter in "«»‹›„‚ÐðÞþĐđŊŋĄąĘęĮįŲų"},
}
_AS_IT_IS = re.compile(r"(?![ĦħĸĿŀŉŦŧſ])[ -~À-ž¡¿£¥§©®°¶€–—‘’“”…•†‡]")  # LaTeX reads these from UTF-8
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030c\u0323", "`'^~=u.\"vd", strict=True))
_MATH_ACCENTS = {"\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0307": "dot"}
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
_LIGATURE = re.compile(r"(?<=[-–])(?=[-–])|(?<=['’])(?=['’])|(?<=[‘!?])(?=‘)|(?<=,)(?=,)")


def escaped(text: str) -> str:
    """The text on one line of LaTeX. A control character is spelt out, as on the page."""
    one_line = " ".join(re.split(r"[^\S\xa0]+", printable(text))).strip(" ")
    letters = unicodedata.normalize("NFC", one_line)
    pieces = []
    for command, run in itertools.groupby(_with_their_marks(letters), _enclosing):
        if command == FALLBACK:
            pieces.append(_fallback("".join(run)))
        elif command:
            plain = unicodedata.normalize("NFKC", "".join(run))
            pieces.append(f"{command}{{{escaped(plain)}}}")
        else:
            pieces += [_letter(letter) or "" for letter in run]
    joined = _LIGATURE.sub("{}", "".join(pieces))
    return f"{{}}{joined}" if joined.startswith(("[", "*")) else joined  # the \\ before it would take an argument


def length(text: str) -> int:
    """About how many letters wide the text is printed. A character's code takes the room of eight."""
    letters = _with_their_marks(unicodedata.normalize("NFC", printable(text)))
    return sum(8 if _enclosing(letter) == FALLBACK and not letter.isspace() else 1 for letter in letters)


def _with_their_marks(text: str) -> list[str]:
    return re.findall(r"[^\u0300-\u036f][\u0300-\u036f]*|[\u0300-\u036f]+", text)


def _enclosing(letter: str) -> str:
    """The command that a run of such letters stands in: that of a superscript or subscript, the fallback, or none."""
    form, _, _ = unicodedata.decomposition(letter[0]).partition(" ")
    if form in _SCRIPTS and len(letter) == 1:
        return _SCRIPTS[form]
    return FALLBACK if _letter(letter) is None else ""


def _letter(letter: str) -> str | None:
    """One character with its accents, or None if pdflatex has no glyph for it."""
    if letter in _COMMANDS:
        return _COMMANDS[letter]
    if _AS_IT_IS.fullmatch(letter):
        return letter
    if unicodedata.decomposition(letter[0]).startswith("<fraction>") and len(letter) == 1:
        above, _, below = unicodedata.normalize("NFKC", letter).partition("⁄")
        return rf"$\frac{{{above}}}{{{below}}}$"
    decomposed = unicodedata.normalize("NFD", letter)
    base, marks = decomposed[0], decomposed[1:]
    if base in string.ascii_letters and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{base}}}"
    symbol = _COMMANDS.get(base, "")
    if symbol.startswith("$") and marks in _MATH_ACCENTS:
        return f"$\\{_MATH_ACCENTS[marks]}{{{symbol.strip('$')}}}$"
    return None


def _fallback(letters: str) -> str:
    codes = " ".join(f"U+{ord(letter):04X}" for letter in letters)
    own = "".join(_COMMANDS.get(letter, letter) for letter in letters)  # a brace may carry an unknown accent
    return f"{FALLBACK}{{{own}}}{{[{codes}]}}"
