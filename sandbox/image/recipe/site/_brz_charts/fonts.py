"""Text in any script, and emoji, are drawn, whatever font the program names.

Opening a font takes time, and every fork opens its own. So a fallback is used only once some text has needed it.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import logging
import os
import sys
from typing import Any

FOLDER = os.path.dirname(__file__)
FONTS = "/usr/local/share/fonts"

needed: set[str] = set()


@functools.cache
def fallbacks() -> list[str]:
    """The fonts' files, the best-looking first. Unifont is coarse, but has nearly every character."""
    bundled = os.path.join(sys.modules["matplotlib"].get_data_path(), "fonts", "ttf")
    scripts = sorted(name for name in os.listdir(FONTS) if name.startswith("Noto") and "Symbols" not in name)
    symbols = ["Symbola_hint.ttf", "NotoSansSymbols2-Regular.ttf", "unifont.otf", "unifont_upper.otf"]
    return [
        f"{bundled}/DejaVuSans.ttf",
        f"{FONTS}/wqy-microhei.ttc",
        f"{bundled}/STIXGeneral.ttf",
        *(f"{FONTS}/{name}" for name in scripts + symbols),
    ]


@functools.cache
def fallback_for(character: str) -> str | None:
    """The first of the fallbacks that has the character."""
    get_font = sys.modules["matplotlib.font_manager"].get_font
    return next((path for path in fallbacks() if get_font(path).get_char_index(ord(character))), None)


def adapt_text(text: Any) -> None:
    """Note the fallbacks that a text needs. This method sees every line before it is measured or drawn."""
    preprocess = text.Text._preprocess_math

    def noting_fonts(self: Any, line: str) -> Any:
        if not line.isascii():
            needed.update(filter(None, map(fallback_for, line)))
        return preprocess(self, line)

    text.Text._preprocess_math = noting_fonts


def adapt_lookup(font_manager: Any) -> None:
    """End every list of fonts with the needed fallbacks, and let an absent font fall back in silence."""
    logging.getLogger(font_manager.__name__).addFilter(
        lambda record: record.levelno != logging.WARNING or not str(record.msg).startswith("findfont:")
    )
    # Unifont has no dates, and embedding it in a PDF would say so.
    logging.getLogger("fontTools.ttLib.tables._h_e_a_d").addFilter(
        lambda record: "timestamp seems very low" not in str(record.msg)
    )
    find_fonts = font_manager.FontManager._find_fonts_by_props
    get_file = font_manager.FontProperties.get_file

    def with_fallbacks(self: Any, prop: Any, fontext: str = "ttf", *args: Any, **kwargs: Any) -> Any:
        found = find_fonts(self, prop, fontext, *args, **kwargs)
        if fontext != "ttf" or not needed:
            return found
        have = set(map(str, found))
        return [*found, *(as_found(path) for path in fallbacks() if path in needed and path not in have)]

    def as_found(path: str) -> Any:
        return font_manager.FontPath(path, 0) if hasattr(font_manager, "FontPath") else path  # from matplotlib 3.11

    def existing_file(self: Any) -> Any:
        path = get_file(self)
        return path if path is not None and os.path.exists(path) else None

    font_manager.FontManager._find_fonts_by_props = with_fallbacks
    font_manager.FontProperties.get_file = existing_file


def adapt_formulas(mathtext: Any) -> None:
    """Do the same for a label with a $formula$ in it, which has no list of fonts but knows the bundled ones."""
    get_glyph = mathtext.UnicodeFonts._get_glyph

    def with_fallback(self: Any, fontname: str, font_class: str, sym: str, *args: Any) -> Any:
        if len(sym) == 1 and not sym.isascii() and (path := fallback_for(sym)) and path.startswith(FONTS):
            return mathtext.get_font(path), ord(sym), False
        return get_glyph(self, fontname, font_class, sym, *args)

    mathtext.UnicodeFonts._get_glyph = with_fallback


def build_cache() -> None:
    """Run while the image is built, when this folder is writable."""
    if importlib.util.find_spec("matplotlib"):
        importlib.import_module("matplotlib.font_manager")
