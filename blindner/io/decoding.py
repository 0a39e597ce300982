"""Bytes to text: in the encoding named, in UTF-8, or else in the one that chardet finds."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ..data.notes import Notes
from ..errors import BlindnerError, InputError

# Unrestricted, chardet misjudges short files. The refused ones are offered to it so that other
# scripts do not pass for Western text.
_READ = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_REFUSED = ("cp1251", "cp932", "gb18030")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_TEXT = {
    "application/zip": "a zip archive or a spreadsheet. Unpack it, or save it as CSV",
    "application/vnd.apache.parquet": "a Parquet file. As a corpus, it needs the ending .parquet",
    "application/pdf": "a PDF file. Extract its text",
}
_FOREIGN_WORD = re.compile(r"[!-~]{0,20}[^\x00-\x7f]\S{0,20}")
_REMEDY = "Name its encoding with `encoding=`, such as latin-1, cp1250, cp1251 or shift_jis."


def decode_chunks(
    chunks: Iterable[bytes], name: object, encoding: str | None, notes: Notes, line: int = 1
) -> Iterator[str]:
    """The text of `chunks`, piece by piece, without a byte-order mark."""
    chunks = filter(None, chunks)
    decoder, undecided = _decoder(encoding or "utf-8"), encoding is None
    for number, chunk in enumerate(chain(chunks, [b""])):
        if number == 0 and (chunk.startswith(_MARKS) or (undecided and b"\0" in chunk)):
            encoding = _detected(chunk, name, line, notes)
            decoder, undecided = _decoder(encoding), False
        data = decoder.getstate()[0] + chunk
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)]
            at = line + before.count(b"\n")
            if not (undecided and before.isascii()) or (not chunk and len(data) > 1):
                problem = f"This is not valid {encoding or 'UTF-8'}. {_REMEDY}"
                raise InputError(problem, str(name), at) from None
            encoding = _detected(data, name, at, notes)
            yield from decode_chunks(chain([data], chunks), name, encoding, notes, line)
            return
        undecided = undecided and text.isascii()
        line += text.count("\n")
        yield text.removeprefix("\ufeff") if number == 0 else text


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding).decode(encoding)
    except (LookupError, ValueError):
        remedy = "Give `encoding=` a name such as utf-8 or latin-1."
        raise BlindnerError(f"Unknown encoding {encoding!r}. {remedy}") from None
    return codecs.getincrementaldecoder(encoding)()


def _detected(data: bytes, name: object, line: int, notes: Notes) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_READ + _REFUSED, max_bytes=len(data))
    if found["encoding"] is None:
        unknown = f"not a text file. If it is one: {_REMEDY[:-1]}"
        raise InputError(f"This is {_NOT_TEXT.get(found['mime_type'] or '', unknown)}.", str(name))
    encoding = codecs.lookup(found["encoding"]).name
    if encoding in _REFUSED:
        raise InputError(f"This is neither UTF-8 nor Windows-1252. {_REMEDY}", str(name), line)
    if encoding == "cp1252" and (word := _FOREIGN_WORD.search(data.decode(encoding, "replace"))):
        message = f"Not UTF-8, so read as Windows-1252, which gives {word[0]!r}."
        notes.add("encoding", f"{message} If that is wrong, use `encoding=`.", name, line)
    return encoding
