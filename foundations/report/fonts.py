"""The fonts of figures, as lists of families. A letter is drawn in the first family that has it."""

import functools
import io
import logging
import uuid
from pathlib import Path

from foundations.errors import InputError
from foundations.storage.files import cache_folder, write_whole

# For Chinese, Japanese and Korean, on Linux, macOS and Windows. WenQuanYi goes first, since Noto is not TrueType.
MORE_FONTS = ("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")
COMMON = "DejaVu Sans Common"
# Latin, Greek, punctuation, superscripts and subscripts, and the usual mathematics.
COMMON_LETTERS = ((0x20, 0x17F), (0x391, 0x3C9), (0x2010, 0x2026), (0x2070, 0x209C), (0x2200, 0x2265))


def whole() -> list[str]:
    """The usual font, and after it those of `MORE_FONTS` that are installed."""
    from matplotlib import font_manager

    logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)  # it would warn of each font that has no bold
    installed = font_manager.get_font_names()
    return ["sans-serif", *(name for name in MORE_FONTS if name in installed)]


def quick() -> list[str]:
    """The same, after a small cut of the usual font, which has no bold.

    Each PDF parses the fonts that it embeds. With the whole font, that takes longer than all the drawing.
    """
    from matplotlib import font_manager

    file = _common_file()
    try:
        if not file.is_file():
            _cut_common_font(file)
    except (InputError, OSError):  # a cache that cannot be written only costs time
        return whole()
    if COMMON not in font_manager.get_font_names():
        font_manager.fontManager.ttflist.append(font_manager.FontEntry(str(file), name=COMMON, size="scalable"))
    return [COMMON, *whole()]


@functools.cache
def _common_file() -> Path:
    """Where the small font is kept. It stays the same within a process, since matplotlib remembers it."""
    import matplotlib

    return cache_folder().absolute() / "fonts" / f"common-{matplotlib.__version__}.ttf"


def _cut_common_font(file: Path) -> None:
    import matplotlib
    from fontTools import subset

    file.parent.mkdir(parents=True, exist_ok=True)
    options = subset.Options(hinting=False, notdef_outline=True, name_IDs=["*"])
    options.drop_tables += ["GDEF", "GPOS", "GSUB", "MATH", "kern", "FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=[code for first, last in COMMON_LETTERS for code in range(first, last + 1)])
    content = io.BytesIO()
    with subset.load_font(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), options) as font:
        subsetter.subset(font)
        font.save(content)
    own = file.with_name(uuid.uuid4().hex)  # other runs may be making it too
    write_whole(own, content.getvalue())
    own.replace(file)
