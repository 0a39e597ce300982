"""Reading text from a file or standard input, whatever its encoding and line endings."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from ..data.notes import Notes
from ..errors import InputError
from ..protection import will_read
from . import limits
from .decoding import decode_chunks

STDIN = Path("-")
Line = tuple[int, str]

_CHUNK = 1 << 16
_FENCE = re.compile(r"\s*```\w*\s*")
_COMPRESSED = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9]1AY)|(?P<xz>\xfd7zXZ)")
_OPENERS: dict[str, Callable[[Any], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}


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


def split_lines(pieces: Iterable[str], path: Path, keep_ends: bool = False) -> Iterator[Line]:
    """Lines end at LF, CRLF or CR only, as tokens may hold the others that Python cuts at."""
    if not keep_ends:
        # CR CR LF is what a CRLF file becomes when Windows converts it a second time.
        pieces = (piece.replace("\r\r\n", "\n") for piece in pieces)
    data = io.BufferedReader(_Joined(piece.encode(errors="surrogatepass") for piece in pieces))
    text = io.TextIOWrapper(data, "utf-8", "surrogatepass", newline="")
    longest = limits.MAX_LINE_LENGTH
    for number, line in enumerate(iter(partial(text.readline, longest + 2), ""), 1):
        if len(bare := line.rstrip("\r\n")) > longest:
            problem = f"The line is over the limit of {longest:,} characters."
            raise InputError(f"{problem} Break it into shorter lines.", path, number)
        yield number, line if keep_ends else bare


def unfenced(lines: Iterable[Line]) -> Iterator[Line]:
    """A language model puts data between lines of ```, which get saved with it. They go blank."""
    lines = iter(lines)
    for number, text in lines:
        if _FENCE.fullmatch(text):
            yield from ((n, "" if _FENCE.fullmatch(line) else line) for n, line in lines)
            return
        yield number, text
        if text.strip():
            break
    yield from lines


def byte_chunks(path: Path, keep: bool = False) -> Iterator[bytes]:
    """The file's bytes, decompressed. With `keep`, this is only a look at its start."""
    if path == STDIN and sys.stdin is None:
        raise InputError("Standard input is closed. Name a file.")
    if not keep:
        will_read(path)
    try:
        chunks = _stream_chunks(path, keep) if _is_stream(path) else _file_chunks(path)
        yield from decompressed(chunks, path)
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror or error}.", path) from None


def _file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(partial(stream.read, _CHUNK), b"")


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


class _Joined(io.RawIOBase):
    """Chunks as a file, which knows how much of it has been read."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.chunks, self.current, self.size = filter(None, chunks), io.BytesIO(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self.current.readinto(buffer)):
            self.current = io.BytesIO(next(self.chunks, b""))
            count = self.current.readinto(buffer)
        self.size += count
        return count


def decompressed(chunks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    """`chunks` as they are, or expanded if they begin as gzip, bzip2 or xz data does."""
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    if not (magic := _COMPRESSED.match(head)):
        yield from chunks
        return
    kind, compressed, size = str(magic.lastgroup), _Joined(chunks), 0
    try:
        with _OPENERS[kind](io.BufferedReader(compressed)) as stream:
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                if size > limits.most_expanded(compressed.size):
                    raise InputError(
                        f"{limits.EXPANDS} If you trust it, decompress it first.", path
                    )
                yield chunk
    except (EOFError, OSError, zlib.error, lzma.LZMAError):
        problem = f"The {kind} data is damaged or cut short. Copy or download the file again."
        raise InputError(problem, path) from None
