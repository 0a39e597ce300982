"""Cutting words into the pieces of a Hugging Face tokenizer."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

import msgspec

from ..errors import BlindnerError

# No word is longer, and tokenizers take long over what is.
_LONGEST_WORD = 100
# BERT's vocabularies lack these, though they have what a typewriter would write.
_TYPEWRITTEN = str.maketrans(
    {"…": "..."}
    | dict.fromkeys("‘’‚‛′`´", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
)


class _Model(msgspec.Struct):
    # Older files do not name their model's type, and only WordPiece has this.
    max_input_chars_per_word: int = 0


class _Outline(msgspec.Struct):
    """A tokenizer's JSON, less its vocabulary."""

    model: _Model
    normalizer: dict[str, Any] | None = None
    pre_tokenizer: dict[str, Any] | None = None
    added_tokens: list[dict[str, Any]] = []

    @property
    def is_like_berts(self) -> bool:
        """Whether a run of ASCII letters and digits goes whole to WordPiece, but for its case."""
        return (
            self.model.max_input_chars_per_word >= _LONGEST_WORD
            and (self.normalizer is None or self.normalizer["type"] == "BertNormalizer")
            and self.pre_tokenizer == {"type": "BertPreTokenizer"}
            and not any(token["content"].strip().isalnum() for token in self.added_tokens)
        )


class PieceCutter:
    """`prefix` goes before each word. A word with one of the `unknown` pieces has none at all."""

    def __init__(self, tokenizer: str, prefix: str = "", unknown: Collection[int] = ()) -> None:
        from tokenizers import Tokenizer

        self._prefix, self._unknown = prefix, frozenset(unknown)
        self._word_piece: Any = None
        try:
            loaded: Any = Tokenizer.from_str(tokenizer)
            if hasattr(loaded, "compile"):
                loaded.padding = loaded.truncation = None
                self._encoder = loaded.compile()
                return
            # Before version 1, the tokenizers package has no compiled form.
            loaded.no_padding()
            loaded.no_truncation()
            self._encoder = loaded
            outline = msgspec.json.decode(tokenizer, type=_Outline)
        except Exception as error:
            raise BlindnerError(f"The vectors' tokenizer cannot be read: {error}") from error
        if outline.is_like_berts:
            self._word_piece = loaded.model
            self._lowers = bool(outline.normalizer and outline.normalizer["lowercase"])

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self._encoder.encode(text, add_special_tokens=False).ids
        return ids

    def pieces(self, word: str) -> list[int]:
        word = word[:_LONGEST_WORD]
        if self._word_piece is not None and word.isascii() and word.isalnum():
            # Skipping the steps that would change nothing is several times as fast.
            form = word.lower() if self._lowers else word
            whole = self._word_piece.token_to_id(form)
            ids = [p.id for p in self._word_piece.tokenize(form)] if whole is None else [whole]
        else:
            ids = self.encode(self._prefix + word.encode(errors="replace").decode())
        if self._unknown.isdisjoint(ids):
            return ids
        typewritten = word.translate(_TYPEWRITTEN)
        return [] if typewritten == word else self.pieces(typewritten)


def word_prefix(tokenizer: str) -> str:
    """What makes a word on its own be cut as it is after another.

    Byte-level tokenizers need the space. Llama's add one themselves, and would have two.
    """
    encode = PieceCutter(tokenizer).encode
    return " " if encode("a") + encode(" the") == encode("a the") else ""


def unknown_pieces(tokenizer: str) -> tuple[int, ...]:
    """The pieces that stand for no text of their own: [UNK], [CLS] and the like."""
    described = json.loads(tokenizer)
    model = described["model"]
    ids = {token["id"] for token in described.get("added_tokens", ()) if token.get("special")}
    ids.add(model["vocab"].get(model["unk_token"]) if "unk_token" in model else model.get("unk_id"))
    return tuple(sorted(ids - {None}))
