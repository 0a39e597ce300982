"""What else a table's row or a JSON record holds beside its text."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...data.document import Document


class Row(NamedTuple):
    """`cells[i]` stands under `names[i]`, and `cells[text_at]` is the text.

    `id` is the value that `id_column=` named, exactly as given, or None without that.
    """

    names: list[str]
    cells: list[Any]
    text_at: int
    id: Any = None


@dataclass(frozen=True, slots=True)
class RowDocument(Document):
    """A document that carries its row through tagging, for the output."""

    row: Row = field(kw_only=True, hash=False)
