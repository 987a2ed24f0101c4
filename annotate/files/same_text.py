"""Whether a text that has been through a spreadsheet or another tool is still the same one."""

import unicodedata
from collections.abc import Iterator

import regex

_COMPARED = 1_000  # Spreadsheets cut long texts.
_CODE_PAGES = ("cp1252", "latin-1", "mac-roman", "cp1250", "cp1251")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


def is_same(given: str, stored: str) -> bool:
    """Whether two texts are equal but for case, spaces, punctuation and a wrong encoding."""
    if given == stored:
        return True
    if not _OTHER_SCRIPT.search(stored):
        return _ascii(given) == _ascii(stored) and (bool(_ascii(stored)) or not _letters(given))
    if _letters(given) == _letters(stored):
        return True
    # A lost letter leaves a question mark, and their number is all that remains of the text.
    return _letters(given, "?\ufffd") in (_letters(each, "?\ufffd") for each in _garbled(stored))


def tidied(text: str) -> str:
    """A text without case, spaces or a sheet's leading apostrophe. Other signs stay."""
    return "".join(unicodedata.normalize("NFC", text).casefold().split()).removeprefix("'")


def _ascii(text: str) -> str:
    kept = regex.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFC", text))
    return str(kept).lower()[:_COMPARED]


def _letters(text: str, also: str = "") -> str:
    text = unicodedata.normalize("NFC", text).casefold()
    return str(regex.sub(rf"[^\p{{L}}\p{{M}}\p{{N}}{also}]", "", text))[:_COMPARED]


def _garbled(text: str) -> Iterator[str]:
    """Each form that a text takes if it is saved or opened in the wrong code page."""
    for page in ("ascii", *_CODE_PAGES):
        yield text.encode(page, "replace").decode(page)
        yield text.encode().decode(page, "replace")
        yield text.encode().decode(page, "ignore")
