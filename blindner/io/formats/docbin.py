"""spaCy's DocBin, read and written through spaCy itself."""

from __future__ import annotations

import importlib
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from ...data.document import Document
from ...errors import BlindnerError
from .. import limits
from ..review import fingerprint, note_unreviewed
from ..standoff import document_from_text
from ..textio import byte_chunks
from .blocks import ReadJob

if TYPE_CHECKING:
    from ..tagged import Tagged

_ATTRIBUTES = ("ENT_IOB", "ENT_TYPE", "SENT_START")


def require_spacy() -> Any:
    try:
        return importlib.import_module("spacy")
    except ImportError:
        raise BlindnerError(
            "A DocBin needs spaCy. In blindner's checkout: pip install '.[spacy]'"
        ) from None


def write_docbin(results: Iterable[Tagged], stream: BinaryIO) -> None:
    """Each Doc has the exact text, our tokens and sentences, and the id in its `user_data`."""
    spacy = require_spacy()
    vocab, docs = spacy.vocab.Vocab(), spacy.tokens.DocBin(_ATTRIBUTES, store_user_data=True)
    for result in results:
        doc = spacy.tokens.Doc(vocab, **_tokens(result.document))
        doc.ents = [doc.char_span(*span) for span in result.spans]
        doc.user_data.update(id=result.document.id, **result.about)
        docs.add(doc)
    stream.write(docs.to_bytes())


def _tokens(document: Document) -> dict[str, list[Any]]:
    """In spaCy a token owns the one space after it, and any other gap is a token too."""
    text, done = document.text or "", 0
    words: list[str] = []
    spaces: list[bool] = []
    openings: list[bool] = []
    tokens = [(*r, i == 0) for s in document.sentences for i, r in enumerate(s.offsets or ())]
    for start, end, opens_sentence in [*tokens, (len(text), len(text), False)]:
        gap = text[done:start]
        if words and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        for word, opens in (gap, False), (text[start:end], opens_sentence and done > 0):
            if word:
                openings.append(opens or not words)
                words.append(word)
                spaces.append(False)
        done = end
    return {"words": words, "spaces": spaces, "sent_starts": openings}


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".spacy" and path.is_file()


def read(job: ReadJob) -> Iterator[Document]:
    docs = list(filter(len, _docs(job)))
    annotated = [doc for doc in docs if not job.labelled or doc.has_annotation("ENT_IOB")]
    if docs and not annotated:
        raise job.error("No Doc has its entities set. They are read from doc.ents.")
    if left_out := len(docs) - len(annotated):
        job.note("unannotated", "A Doc whose entities were never set was left out.", count=left_out)
    unchanged = 0
    for doc in annotated:
        spans = [(entity.start_char, entity.end_char, entity.label_) for entity in doc.ents]
        unchanged += doc.user_data.get("as_tagged") == fingerprint(spans)
        words = [token for token in doc if token.text.strip()]
        # A Doc's first token always opens a sentence, so that alone says nothing.
        has_sentences = any(token.is_sent_start is not None for token in doc[1:])
        yield document_from_text(
            doc.text,
            spans,
            job.options,
            job.notes,
            job.path,
            id=str(doc.user_data.get("id", "")),
            tokens=[(word.idx, word.idx + len(word)) for word in words],
            sentence_openings=[s.start_char for s in doc.sents] if has_sentences else None,
        )
    if job.labelled:
        note_unreviewed(job, unchanged, len(annotated))


def _docs(job: ReadJob) -> list[Any]:
    spacy, data = require_spacy(), b"".join(byte_chunks(job.path))
    most = min(limits.most_expanded(len(data)), limits.MAX_FILE_SIZE)
    try:
        if len(zlib.decompressobj().decompress(data, most + 1)) <= most:
            return list(spacy.tokens.DocBin().from_bytes(data).get_docs(spacy.vocab.Vocab()))
    except (zlib.error, ValueError, TypeError, LookupError):
        raise job.error("This is not a DocBin, or it is damaged. Save it again.") from None
    raise job.error(f"This expands to over {most:,} bytes, the limit. Split it.")
