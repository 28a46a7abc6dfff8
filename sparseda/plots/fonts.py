"""Fonts for names that matplotlib's own font would draw as boxes, such as Chinese ones."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from matplotlib import font_manager, rcParams
from matplotlib.font_manager import FontEntry, FontProperties

# This font claims every character, and draws each as a box.
_PLACEHOLDER_FONT = "lastresort"

_REGULAR_WEIGHTS = (400, "normal", "regular")

# A font file may have been removed, be damaged, or hold only bitmaps.
_UNUSABLE_FONT = (OSError, RuntimeError, ValueError)


class Fonts(NamedTuple):
    """The `families` to draw some texts with, in order, and the characters that no installed font has."""

    families: tuple[str, ...]
    lacking: frozenset[str]


def fonts_for(texts: Iterable[str]) -> Fonts:
    """The fonts of matplotlib's settings, and then any others that these texts need."""
    families = tuple(rcParams["font.family"])
    lacking = frozenset(char for text in texts for char in text if char.isprintable() and not char.isascii())
    for family in families:
        lacking -= _in_family(lacking, family)
    if not lacking:
        return Fonts(families, lacking)
    others = _other_fonts(lacking)
    return Fonts(families + others.families, others.lacking)


@cache
def _other_fonts(lacking: frozenset[str]) -> Fonts:
    families = []
    for font in _installed_fonts():
        # A look at the file is quick. But a text asks for a family, which may lead to another file.
        if not _in_file(lacking, font.fname):
            continue
        supplied = _in_family(lacking, font.name)
        if supplied:
            families.append(font.name)
            lacking -= supplied
        if not lacking:
            break
    return Fonts(tuple(families), lacking)


@cache
def _installed_fonts() -> list[FontEntry]:
    """The upright fonts, with the regular sans-serif ones first."""
    manager = font_manager.fontManager
    # matplotlib lists the fonts only at its first run, and so misses any that were installed since.
    listed = {font.fname for font in manager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - listed):
        with suppress(*_UNUSABLE_FONT):
            manager.addfont(path)
    upright = [font for font in manager.ttflist if font.style == "normal"]
    usable = [font for font in upright if _PLACEHOLDER_FONT not in font.name.lower().replace(" ", "")]
    return sorted(
        usable, key=lambda font: (font.weight not in _REGULAR_WEIGHTS, "Sans" not in font.name, font.name)
    )


def _in_family(characters: frozenset[str], family: str) -> frozenset[str]:
    if not characters:
        return characters
    return _in_file(characters, font_manager.findfont(FontProperties(family=[family])))


def _in_file(characters: frozenset[str], path: str) -> frozenset[str]:
    try:
        font = font_manager.get_font(path)
    except _UNUSABLE_FONT:
        return frozenset()
    return frozenset(char for char in characters if font.get_char_index(ord(char)))
