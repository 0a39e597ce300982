"""Bytes to text: by the encoding named, a byte-order mark, UTF-8, or else Windows-1252."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ..data.notes import Notes
from ..errors import BlindnerError, InputError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTAINERS = {
    b"PK\x03\x04": "a zip archive or a spreadsheet. Unpack it, or save it as CSV",
    b"PAR1\x15": "a Parquet file. Export it as JSON Lines",
    b"\xfd7zXZ": "compressed with xz. Decompress it, or use gzip",
    b"BZh91AY": "compressed with bzip2. Decompress it, or use gzip",
    b"%PDF-": "a PDF file. Extract its text",
}
# What other legacy encodings look like when read as Windows-1252: runs of accented letters,
# characters that Western text hardly uses, and symbols inside words.
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{3}[^\x00-\x7f]|[^\x00-\x7f\xa0]{5}|[\ufffdƒ†‡ˆ‰ŽŸ˜¤¦¨¬¯¸]|[ÂÃ][\x80-\xbf]|â€"
    r"|[A-Za-z][¡-©«®±-³¶¹-¿×÷‚„][A-Za-z]|[a-z][À-Þ][a-z]|(?<!\S)[À-ÿ][^\x00-\x7f]{2}(?!\S)"
)
_FOREIGN_WORD = re.compile(r"[!-~]{0,20}[^\x00-\x7f]\S{0,20}")
_REMEDY = "Name its encoding with --encoding, such as latin-1, cp1250, cp1251 or shift_jis."


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding).decode(encoding)
    except (LookupError, ValueError):
        raise BlindnerError(
            f"Unknown encoding {encoding!r}. Give --encoding a name such as utf-8 or latin-1."
        ) from None


def decode_chunks(
    chunks: Iterable[bytes], name: object, encoding: str | None, notes: Notes
) -> Iterator[str]:
    """The text of `chunks`, piece by piece, without a byte-order mark."""
    chunks = iter(chunks)
    head = b""
    while len(head) < 16 and (chunk := next(chunks, None)) is not None:
        head += chunk
    head, known = _opening(head, name, encoding)
    decoder = codecs.getincrementaldecoder(known or "utf-8")()
    guessing, western, line = known is None, False, 1
    for chunk in chain([head], filter(None, chunks), [b""]):
        pending = decoder.getstate()[0]
        try:
            text = (
                chunk.decode("cp1252", "replace") if western else decoder.decode(chunk, not chunk)
            )
        except UnicodeError as error:
            before = (pending + chunk)[: getattr(error, "start", 0)]
            at = line + before.count(b"\n")
            cut_short = not chunk and len(pending) > 1
            if not guessing or cut_short or not before.isascii():
                problem = f"This is not valid {known or 'UTF-8'}. {_REMEDY}"
                raise InputError(problem, str(name), at) from None
            western, text = True, (pending + chunk).decode("cp1252", "replace")
            word = _FOREIGN_WORD.search(text, max(0, len(before) - 20))
            message = (
                f"Not UTF-8, so read as Windows-1252, which gives {word[0] if word else ''!r}. "
                "If that is wrong, use --encoding."
            )
            _check_western(text, name, line)
            notes.add("encoding", message, name, at)
        if western:
            _check_western(text, name, line)
        guessing = guessing and text.isascii()
        line += text.count("\n")
        yield text


def _opening(head: bytes, name: object, encoding: str | None) -> tuple[bytes, str | None]:
    """The first bytes without their mark, and the encoding if it is certain."""
    if encoding is not None:
        check_encoding(encoding)
    for mark, marked in _MARKS:
        if head.startswith(mark):
            return head[len(mark) :], marked
    if encoding is not None:
        return head, encoding
    for magic, what in _CONTAINERS.items():
        if head.startswith(magic):
            raise InputError(f"This is {what}.", str(name))
    # Without a mark, UTF-16 shows in the zero halves of its tabs, spaces and Latin letters.
    sample = head[:4096]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > max(1, len(sample) / 10, 8 * min(even, odd)):
        return head, "utf-16-be" if even > odd else "utf-16-le"
    if even + odd > max(1, len(sample) / 100):
        raise InputError(f"This is not a text file. If it is one: {_REMEDY}", str(name))
    return head, None


def _check_western(text: str, name: object, first_line: int) -> None:
    if odd := _NOT_WESTERN.search(text):
        line = first_line + text.count("\n", 0, odd.start())
        raise InputError(f"This is neither UTF-8 nor Windows-1252. {_REMEDY}", str(name), line)
