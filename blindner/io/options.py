"""How to read labelled files, where detection is not enough."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..data.schemes import REPAIRS, scheme_name
from ..errors import BlindnerError, unknown_name

FORMATS = (
    "conll",
    "csv",
    "conllu",
    "jsonl",
    "parquet",
    "brat",
    "ace",
    "ontonotes",
    "spacy",
    "text",
)

# A preset keeps the types that it lists, whatever their case, under the name of their group.
TYPE_PRESETS = {
    "per-org-loc": {
        "PER": ("per", "pers", "person"),
        "ORG": ("org", "organization", "organisation", "corporation", "company", "group"),
        "LOC": ("loc", "location", "place", "geo-loc", "gpe", "fac", "facility"),
    }
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for what the readers detect. None means "detect".

    A column is a number from 1, a negative number from the right, or a name in the header row.
    """

    format: str | None = None
    encoding: str | None = None
    token_column: int | str | None = None
    tag_column: int | str | None = None
    pos_column: int | str | None = None
    cluster_column: int | str | None = None
    scheme: str | None = None
    repair: str = "conlleval"
    tag_names: tuple[str, ...] = ()
    sentences_per_document: int | None = None
    keep_types: tuple[str, ...] = ()
    drop_types: tuple[str, ...] = ()
    rename_types: Mapping[str, str] = field(default_factory=dict, hash=False)
    type_preset: str | None = None
    tokenizer: str = "words"
    nested: str = "longest"
    ace_mentions: tuple[str, ...] = ("NAM", "NOM", "PRO")
    keep_unannotated: bool = False
    file_is_document: bool = False
    max_bad_tags: int = 0

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise unknown_name("format", self.format, FORMATS)
        if self.repair not in REPAIRS:
            raise unknown_name("repair policy", self.repair, REPAIRS)
        if self.type_preset is not None and self.type_preset not in TYPE_PRESETS:
            raise unknown_name("type preset", self.type_preset, TYPE_PRESETS)
        if self.scheme is not None:
            object.__setattr__(self, "scheme", scheme_name(self.scheme))
        if 0 in (self.token_column, self.tag_column, self.pos_column, self.cluster_column):
            raise BlindnerError("Columns count from 1, or from -1 at the right: there is no 0.")
        if self.sentences_per_document is not None and self.sentences_per_document < 1:
            raise BlindnerError("A document needs at least one sentence.")
        if self.file_is_document and self.sentences_per_document:
            raise BlindnerError(
                "Give `file_is_document=True` or `sentences_per_document=`, not both."
            )
        if self.max_bad_tags < 0:
            raise BlindnerError("`max_bad_tags=` cannot be negative.")
        for name in ("tag_names", "keep_types", "drop_types", "ace_mentions"):
            if isinstance(getattr(self, name), str):
                raise BlindnerError(f"{name} takes a sequence of names, not one string.")
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if not all(new.strip() for new in self.rename_types.values()):
            raise BlindnerError("A type cannot be renamed to nothing. Drop it instead.")

    @property
    def type_map(self) -> tuple[object, ...]:
        """The fields that keep, drop and rename types."""
        return self.keep_types, self.drop_types, dict(self.rename_types), self.type_preset

    def map_type(self, name: str) -> str | None:
        """What an entity type becomes, or None if it is dropped.

        A type may be kept or dropped by its name in the file or by its new name.
        """
        new = self.rename_types.get(name, name)
        if self.type_preset is not None:
            groups = TYPE_PRESETS[self.type_preset].items()
            group = next((group for group, members in groups if new.lower() in members), None)
            if group is None and not {name, new}.intersection(self.keep_types):
                return None
            return None if {name, new, group}.intersection(self.drop_types) else group or new
        if new == "O" or name in self.drop_types or new in self.drop_types:
            return None
        return new if not self.keep_types or {name, new}.intersection(self.keep_types) else None
