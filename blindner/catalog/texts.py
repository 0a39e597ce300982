"""Unlabelled text that is known by name, and is downloaded like a corpus."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from ..io.markup import unescape
from .recipes import Pinned, Table
from .sample import bundled

_ARTICLE = re.compile(r'<doc id="([0-9]+)"[^\n]*\n[^\n]*\n(.*?)</doc>', re.DOTALL)
_LEFTOVER_TAG = re.compile(r"</?(?:ref|nowiki|br|poem|div)\b[^<>]*>")


class TextRecipe(Table, frozen=True, kw_only=True):
    """WikiExtractor's files under `folder`, with their SHA-256, and what they hold."""

    summary: str
    title: str
    licence: str
    citation: str
    folder: str
    files: dict[str, str]
    documents: int
    tokens: int

    def pinned(self) -> Iterator[Pinned]:
        for name, sha256 in self.files.items():
            yield Pinned(f"{self.folder}/{name}", sha256, None)


def _text_recipe_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("unlabelled").glob("*.toml"))}


def text_names() -> list[str]:
    return list(_text_recipe_files())


def load_text_recipe(name: str) -> TextRecipe:
    return msgspec.toml.decode(_text_recipe_files()[name].read_bytes(), type=TextRecipe)


def articles(local: Mapping[Pinned, Path]) -> Iterator[dict[str, str]]:
    """Each article's id and text, without the line that repeats its title."""
    for path in local.values():
        for number, body in _ARTICLE.findall(path.read_text("utf-8")):
            yield {"id": number, "text": _LEFTOVER_TAG.sub(" ", unescape(body)).strip()}
