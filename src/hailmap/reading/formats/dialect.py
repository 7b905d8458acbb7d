"""The encoding and the separator of a text file, from the user or from its first bytes."""

import codecs

from hailmap.errors import InputError
from hailmap.reading.formats.sources import HEAD_BYTES

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1252"]
NOISE_THRESHOLD = 3.5
"""The detector's default is for prose. Short accented IDs score up to 3, and zero bytes more."""
SEPARATORS = ",;\t| "
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def find_encoding(head: bytes, given: str | None) -> str:
    """The `given` encoding, or a guess. Raises `UnicodeError` if `head` is not text."""
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(
                f"Unknown --encoding {given!r}. Give a name such as utf-8 or gbk."
            ) from None
        return codecs.lookup(given).name
    if head.isascii() and b"\0" not in head:
        return "utf-8"  # which spares a fleet of small files a millisecond each
    from charset_normalizer import from_bytes

    if len(head) == HEAD_BYTES and b"\0" not in head:
        head = head[: max(map(head.rfind, b"\r\n,"))]  # so as not to end inside a character
    ranked = from_bytes(head, cp_isolation=ENCODINGS, threshold=NOISE_THRESHOLD)
    # Accents in UTF-8 often rank higher as Chinese, but other text is hardly ever valid UTF-8.
    guess = min(ranked, key=lambda match: match.encoding != "utf_8", default=None)
    if guess is None:
        raise UnicodeError
    return codecs.lookup(guess.encoding).name


def find_separator(lines: list[str], given: str | None) -> str:
    """The `given` separator, or a guess from a file's first lines."""
    if given:
        separator = SEPARATOR_NAMES.get(given, given)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator is {separator!r}: give one character, such as ';'.")
        return separator
    text = "".join(line[:1000] for line in lines).replace("\0", "")
    if set(text) & set(SEPARATORS) <= {","}:
        return ","  # There is no choice, and the detector is slow to load.
    from clevercsv import Detector

    dialect = Detector().detect(text, delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or ","
