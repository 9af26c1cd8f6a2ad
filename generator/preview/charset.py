"""Finds a text's encoding. Only Unicode can be known; a code page is a guess, and is called one."""

from __future__ import annotations

import codecs
import importlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from cells import counted, shown
from summary import has

HEAD_BYTES = 1 << 16
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# The letters beyond ASCII of the languages that use each code page, the likeliest page first.
ALPHABETS = {
    "cp1252": "äöüßé àâçéèêëîïôùûüœ áéíóúüñ áàâãçéêíóôõú àèéìòù åäöéü æøåé áðéíóúæöþ",
    "cp1250": "ąćęłńóśźż áčďéěíňóřšťúůýž áäčďéíĺľňóôŕšťúýž áéíóöőúüű čćđšž ăâîşţ",
    "cp1254": "âçğıİöşü",
    "cp1257": "ąčęėįšųūž āčēģīķļņšūž äõöüšž",
    "iso8859-2": "ąćęłńóśźż áčďéěíňóřšťúůýž",
    "mac-roman": "äöüßé àâçéèêëîïôùûüœ áéíóúüñ",
    "cp850": "äöüßé àâçéèêëîïôùûüœ áéíóúüñ",
}
SYMBOLS = "€£¥§©®°±²³µ·«»¼½¾×ºª¿¡–—‘’‚“”„…•™\xa0"
# For other scripts: the commonest letters, or a narrower encoding that has only the common characters.
SCRIPTS = {
    "cp1251": "оеаинтсрвлкмдпуяыіг",
    "cp1253": "αοτεινσρκπμυλςηάέίόή",
    "cp1255": "יוהלארתבמשנםדעחק",
    "cp1256": "اليمونرتبةدعسهفق",
    "cp874": "านรอกเงมยลวดทสตะ่้ัีิ",
    "koi8-r": "оеаинтсрвлкмдпуяы",
    "cp866": "оеаинтсрвлкмдпуяы",
}
WIDE = {  # and the first bytes of the common characters
    "cp932": rb"[\x81-\x83\x88-\x97].",
    "cp949": rb"[\xa1\xb0-\xc8][\xa1-\xfe]",
    "gb18030": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "cp950": rb"[\xa1\xa4-\xc6].",
    "euc_jp": rb"[\xa1\xa4\xa5\xb0-\xcf][\xa1-\xfe]",
}
WORD = re.compile(rb"[A-Za-z]*(?:[\x80-\xff][@-~]*)+")


@dataclass
class Charset:
    """An encoding, and what to say of it."""

    name: str
    lossy: bool = False  # some bytes are no text in it
    note: str = ""


def find_charset(opener: Callable[[], IO[bytes]], deadline: float) -> Charset | None:
    """The file's encoding, or None if it is not text."""
    with opener() as stream:
        head = stream.read(HEAD_BYTES)
    name = next((name for mark, name in MARKS.items() if head.startswith(mark)), "")
    for order, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if not name and high.count(0) > len(high) / 8 > low.count(0):
            name = order
    if not name and len(re.findall(rb"[\0-\x08\x0e-\x1a]", head)) > 2 + len(head) / 50:
        return None
    good, bad, words = survey(opener, name or "utf-8", deadline)
    if not bad:
        return Charset(name or "utf-8")
    if good > 4 * bad or name.startswith(("utf-16", "utf-32")):
        return Charset(
            name or "utf-8", True, f"Unreadable in its encoding, and read as \ufffd: {counted(bad, 'character')}."
        )
    name = guess(words)
    lossy = survey(opener, name, deadline)[1]
    sample = shown(b" ".join(words[:3]).decode(name, "replace"))
    note = f"Its encoding is a guess, {name}, in which it has {sample}. If that looks wrong, save the file as UTF-8."
    return Charset(name, lossy > 0, note + f" Read as \ufffd: {counted(lossy, 'character')}." * bool(lossy))


def survey(opener: Callable[[], IO[bytes]], name: str, deadline: float) -> tuple[int, int, list[bytes]]:
    """Decode the file. Count the characters beyond ASCII that are right and wrong, and keep some words with them."""
    decoder = codecs.getincrementaldecoder(name)("replace")
    good = bad = 0
    words: dict[bytes, None] = {}
    with opener() as stream:
        while piece := stream.read(1 << 18):
            text = decoder.decode(piece)
            if not text.isascii():
                wrong = text.count("\ufffd") - piece.count("\ufffd".encode())
                good, bad = good + len(text) - len(text.encode("ascii", "ignore")) - wrong, bad + max(0, wrong)
                if wrong and len(words) < 300:
                    words.update(dict.fromkeys(word[:200] for word in WORD.findall(piece[: 1 << 18])[:3000]))
            if time.monotonic() > deadline:
                return good, bad, list(words)
    if decoder.decode(b"", final=True):
        bad, words[b"\xe9"] = bad + 1, None
    return good, bad, list(words)[:300]


def guess(words: list[bytes]) -> str:
    """The code page in which the words look most like a language."""
    sample = b" ".join(words)
    scores = {name: score(name, sample) for name in [*ALPHABETS, *WIDE, *SCRIPTS]}
    best = max(scores, key=scores.__getitem__)
    # A few Western letters or symbols are too little for a detector, and far likelier than anything else.
    if has("chardet") and (best != "cp1252" or len(re.findall(rb"[\xc0-\xff]", sample)) > 3):
        names = {codecs.lookup(name).name: name for name in scores}
        for found in importlib.import_module("chardet").detect_all(sample, ignore_threshold=True):
            name = names.get(codecs.lookup(found["encoding"] or "ascii").name)
            if name and scores[name] >= 0.8 * scores[best] and (name not in ALPHABETS or scores[name] == scores[best]):
                return name
    return best


def score(name: str, sample: bytes) -> float:
    """The share of the sample's characters beyond ASCII that are usual in a code page."""
    text = sample.decode(name, "replace")
    foreign = re.sub(r"[\0-\x7f]", "", text)
    if name in ALPHABETS:
        if 2 * len("".join(re.findall(r"[^\0-\x7f]{3,}", text))) > len(foreign) > 3:
            return 0  # Latin words are mostly ASCII
        lone = re.findall(rf"(?<![^\W\d])[{SYMBOLS}]|[{SYMBOLS[:-1]}](?![^\W\d])|[’–—\xa0]", text)
        misplaced = sum(map(str.isupper, re.findall(r"[a-z]([^\0-\x7f])", text)))
        alphabets = [letters + letters.upper() for letters in ALPHABETS[name].split()]
        fits = [sum(c in letters for c in foreign) for letters in [*alphabets, "".join(alphabets)]]
        starts = len(re.findall(r"(?<![^\W\d])[£¥](?=[^\W\d])", text))
        return (max(*fits[:-1], 0.9 * fits[-1]) + len(lone) - misplaced - starts) / len(foreign)
    apart = len("".join(re.findall(r"(?<![a-z])[^\0-\x7f]{2,}(?![a-z])", text))) / len(foreign)
    if "\ufffd" in text[:-1]:
        apart /= 2
    if name in WIDE:
        return (
            0.98
            * apart
            * sum(bool(re.fullmatch(WIDE[name], c.encode(name, "replace"), re.S)) for c in foreign)
            / len(foreign)
        )
    recased = sum(a.islower() and b.isupper() for a, b in zip(text, text[1:]))
    return min(0.97, 1.1 * apart * (sum(c in SCRIPTS[name] for c in foreign.lower()) - 2 * recased) / len(foreign))
