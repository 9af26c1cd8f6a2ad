"""Chinese, Japanese and Korean text is drawn, whatever font the program names."""

import importlib
import importlib.util
import logging
import os
from typing import Any

FOLDER = os.path.dirname(__file__)
CJK_FONT = "/usr/local/share/fonts/wqy-microhei.ttc"
FIRST_CJK = "\u2e80"


def adapt_text(font_manager: Any) -> None:
    """End every list of fonts with the CJK one, and let an absent font fall back in silence."""
    logging.getLogger(font_manager.__name__).addFilter(
        lambda record: record.levelno != logging.WARNING or not str(record.msg).startswith("findfont:")
    )
    find_fonts = font_manager.FontManager._find_fonts_by_props
    get_file = font_manager.FontProperties.get_file

    def with_fallback(self: Any, prop: Any, fontext: str = "ttf", *args: Any, **kwargs: Any) -> Any:
        found = find_fonts(self, prop, fontext, *args, **kwargs)
        if fontext != "ttf":
            return found
        fallback = self.findfont(font_manager.FontProperties(family=["WenQuanYi Micro Hei"]))
        return found if fallback in found else [*found, fallback]

    def existing_file(self: Any) -> Any:
        path = get_file(self)
        return path if path is not None and os.path.exists(path) else None

    font_manager.FontManager._find_fonts_by_props = with_fallback
    font_manager.FontProperties.get_file = existing_file


def adapt_formulas(mathtext: Any) -> None:
    """Do the same for a label with a $formula$ in it, which has no list of fonts."""
    get_glyph = mathtext.UnicodeFonts._get_glyph

    def with_fallback(self: Any, fontname: str, font_class: str, sym: str, *args: Any) -> Any:
        if len(sym) == 1 and sym >= FIRST_CJK:
            font = mathtext.get_font(CJK_FONT)
            if font.get_char_index(ord(sym)):
                return font, ord(sym), False
        return get_glyph(self, fontname, font_class, sym, *args)

    mathtext.UnicodeFonts._get_glyph = with_fallback


def build_cache() -> None:
    """Run while the image is built, when this folder is writable."""
    if importlib.util.find_spec("matplotlib"):
        importlib.import_module("matplotlib.font_manager")
