"""word2vec, GloVe and fastText files, told apart by their content and read by gensim."""

from __future__ import annotations

import struct
import zlib
from pathlib import Path

from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.utils import open as open_compressed

from ..errors import InputError
from .raw import RawVectors

_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_LONGEST_LINE = 1_000_000
_FORMATS = "word2vec's text or binary format, GloVe's, or fastText's .vec or .bin"


def read_vector_file(path: Path, max_words: int) -> RawVectors:
    try:
        with open_compressed(str(path), "rb") as stream:
            first, second = stream.readline(_LONGEST_LINE), stream.readline(_LONGEST_LINE)
        if not first:
            raise EOFError("the file is empty")
        if first.startswith(_FASTTEXT_MAGIC):
            vectors = load_facebook_vectors(str(path))
        else:
            has_header = len(first.split()) == 2 and all(map(bytes.isdigit, first.split()))
            size = int(first.split()[1]) if has_header else len(first.split()) - 1
            is_text = not has_header or _is_row(second, size)
            vectors = _read_word2vec(path, has_header, size if is_text else None, max_words)
    except (OSError, EOFError, ValueError, AssertionError, struct.error, zlib.error) as error:
        raise InputError(f"These are not whole vectors in {_FORMATS}: {error}", path) from error
    if not vectors.vectors.size:
        raise InputError(f"This holds no vectors in {_FORMATS}.", path)
    return RawVectors.of_words(vectors.index_to_key[:max_words], vectors.vectors[:max_words])


def _is_row(line: bytes, size: int) -> bool:
    try:
        return 0 < len([float(number) for number in line.rstrip().split(b" ")[1:]]) == size
    except ValueError:
        return False


def _read_word2vec(path: Path, has_header: bool, text_size: int | None, limit: int) -> KeyedVectors:
    if text_size is not None:
        _check_rows(path, has_header, text_size, limit)
    return KeyedVectors.load_word2vec_format(
        str(path),
        binary=text_size is None,
        no_header=not has_header,
        limit=limit,
        unicode_errors="replace",
    )


def _check_rows(path: Path, has_header: bool, size: int, limit: int) -> None:
    """gensim names no line, and spreads a row's only number over the whole vector."""
    with open_compressed(str(path), "rb") as stream:
        for number, line in zip(range(1, limit + 1 + has_header), stream, strict=False):
            fits = size > 0 and line.rstrip().count(b" ") == size
            if number > has_header and not (fits and (number > 2 or _is_row(line, size))):
                raise InputError(
                    f"A row needs a word and {max(size, 1)} numbers with single spaces between, "
                    f"as in {_FORMATS}. Correct or remove this one.",
                    path,
                    number,
                )
