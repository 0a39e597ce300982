"""Reading text from a file or standard input, whatever its encoding and line endings."""

from __future__ import annotations

import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from ..data.notes import Notes
from ..errors import InputError
from . import limits
from .decoding import decode_chunks

STDIN = Path("-")
Line = tuple[int, str]

_CHUNK = 1 << 16


def read_lines(path: Path, encoding: str | None, notes: Notes) -> Iterator[Line]:
    """Streams each line, without its ending, with its number from 1. `-` is standard input."""
    return split_lines(decode_chunks(byte_chunks(path), path, encoding, notes), path)


def read_text(path: Path, encoding: str | None, notes: Notes) -> str:
    """The whole file, with its line endings as they are."""
    data = bytearray()
    for chunk in byte_chunks(path):
        data += chunk
        if len(data) > limits.MAX_FILE_SIZE:
            problem = f"The file is over the limit of {limits.MAX_FILE_SIZE:,} bytes. Split it."
            raise InputError(problem, path)
    return decode(bytes(data), path, encoding, notes)


def decode(data: bytes, name: object, encoding: str | None, notes: Notes) -> str:
    """`data` as text. Notes and errors call it `name`."""
    return "".join(decode_chunks([data], name, encoding, notes))


def peek_lines(path: Path, encoding: str | None, count: int) -> list[Line]:
    """Up to `count` first lines, fewer if they are long. Standard input is not used up."""
    head, size = [], 0
    chunks = decode_chunks(byte_chunks(path, keep=True), path, encoding, Notes())
    for line in split_lines(chunks, path):
        head.append(line)
        size += len(line[1])
        if len(head) == count or size > 4 * _CHUNK:
            break
    return head


def keep_for_rereading(path: Path) -> None:
    """Holds all of standard input in memory, if `path` is that, so that it can be read again."""
    if _is_stream(path):
        for _ in byte_chunks(path, keep=True):
            pass


def split_lines(pieces: Iterable[str], path: Path) -> Iterator[Line]:
    """Lines end at LF, CRLF or CR only, as tokens may hold the others that Python cuts at."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    number, size = 1, 0
    unfinished: list[str] = []
    for piece in pieces:
        # CR CR LF is what a CRLF file becomes when Windows converts it a second time.
        *lines, rest = newlines.decode(piece.replace("\r\r\n", "\n")).split("\n")
        size += len(lines[0] if lines else rest)
        if size > limits.MAX_LINE_LENGTH:
            problem = f"The line is over the limit of {limits.MAX_LINE_LENGTH:,} characters."
            raise InputError(f"{problem} Break it into shorter lines.", path, number)
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished, size = [], len(rest)
            yield from enumerate(lines, number)
            number += len(lines)
        unfinished.append(rest)
    if last := "".join(unfinished) + newlines.decode("", final=True):
        yield number, last.removesuffix("\n")


def byte_chunks(path: Path, keep: bool = False) -> Iterator[bytes]:
    """The file's bytes, decompressed."""
    try:
        chunks = _stream_chunks(path, keep) if _is_stream(path) else _file_chunks(path)
        head = next(chunks, b"")
        chunks = chain([head], chunks)
        yield from gunzip(chunks, path) if head.startswith(b"\x1f\x8b") else chunks
    except (EOFError, zlib.error, gzip.BadGzipFile):
        problem = "The gzip data is damaged or cut short. Copy or download the file again."
        raise InputError(problem, path) from None
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror or error}.", path) from None


def _file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            yield chunk


@dataclass
class _Peeked:
    """What has been taken from a stream that cannot be rewound."""

    chunks: list[bytes] = field(default_factory=list)
    pipe: io.BufferedReader | None = None


_stdin: WeakKeyDictionary[Any, _Peeked] = WeakKeyDictionary()
_pipes: dict[Path, _Peeked] = {}


def _is_stream(path: Path) -> bool:
    return path == STDIN or path.is_fifo() or path.is_char_device()


def _stream_chunks(path: Path, keep: bool) -> Iterator[bytes]:
    """Standard input or a named pipe: first what was peeked at, then the rest."""
    stream: Any
    if path == STDIN:
        stream = sys.stdin.buffer
        peeked = _stdin.setdefault(stream, _Peeked())
    else:
        peeked = _pipes.setdefault(path, _Peeked())
        stream = peeked.pipe = peeked.pipe or path.open("rb")
    yield from tuple(peeked.chunks)
    if peeked.chunks[-1:] == [b""]:
        return
    while True:
        chunk = stream.read1(_CHUNK)
        if keep:
            peeked.chunks.append(chunk)
        if not chunk:
            break
        yield chunk
    if peeked.pipe:
        peeked.pipe.close()


class _Counted(io.RawIOBase):
    """Chunks as a file, which knows how much of it has been read."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.rest, self.size = chunks, b"", 0

    def read(self, size: int = -1) -> bytes:
        self.rest = self.rest or next(self.chunks, b"")
        data, self.rest = self.rest[:size], self.rest[size:]
        self.size += len(data)
        return data


def gunzip(chunks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    compressed, size = _Counted(chunks), 0
    with gzip.GzipFile(fileobj=compressed, mode="rb") as stream:
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            if size > max(limits.FREE_EXPANSION, limits.MAX_EXPANSION * compressed.size):
                problem = f"It expands to over {limits.MAX_EXPANSION} times its size, the limit."
                raise InputError(f"{problem} If you trust it, decompress it first.", path)
            yield chunk
