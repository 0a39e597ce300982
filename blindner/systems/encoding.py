"""The frozen encoder in a run, and in a model that has been loaded."""

from __future__ import annotations

from dataclasses import fields, is_dataclass, replace
from operator import is_
from typing import Any

from ..components import Component
from ..data.table import TokenTable
from ..encoders.pretrained import Pretrained
from ..encoders.states import FrozenEncoder
from ..errors import BlindnerError
from ..execution.keys import digest, exact_text
from ..execution.tasks import Given, Task, report_progress
from ..neural.runtime import AUTO
from ..settings.sections import EncoderSettings
from .base import Tagger
from .resources import Resources

# A table that a task will give is taken to be of this size, for the time left.
TOKENS_AT_ONCE = 100_000


def frozen_encoder(settings: EncoderSettings, resources: Resources) -> FrozenEncoder:
    encoder = FrozenEncoder.of(settings, resources.device)
    resources.digests[f"encoder {settings.name}"] = encoder.pretrained.sha256
    return encoder


def encoded(encoder: FrozenEncoder, table: Task[TokenTable]) -> Task[TokenTable]:
    """The same table, once its states are in the cache. All folds and systems share this task."""
    size = len(table.value) if isinstance(table, Given) else TOKENS_AT_ONCE
    given = Given(encoder, digest(exact_text(encoder)))
    return Task(_encode, given, table, label="encoding", size=size)


def _encode(encoder: FrozenEncoder, table: TokenTable) -> TokenTable:
    ends = table.document_starts[1:].tolist()
    for document, end in zip(table.sentences_by_document(), ends, strict=True):
        encoder.keep(document)
        report_progress(end, len(table))
    return table


def with_encoder(tagger: Tagger, device: str = AUTO, name: str | None = None) -> Tagger:
    """A loaded tagger, whose encoder is checked and will run on `device`.

    `name` says where that encoder is now, if not where it was in training.
    """
    found = []

    def placed(part: Any) -> Any:
        if isinstance(part, FrozenEncoder):
            pretrained = part.pretrained if name is None else Pretrained.named(name)
            part.pretrained.require_same(pretrained)
            found.append(pretrained.folder())
            return replace(part, pretrained=pretrained, device=device)
        if isinstance(part, list) and part and isinstance(part[0], Component):
            items = list(map(placed, part))
            return part if all(map(is_, items, part)) else items
        if isinstance(part, Component) and is_dataclass(part):
            old = {field.name: getattr(part, field.name) for field in fields(part)}
            new = {key: placed(value) for key, value in old.items()}
            return part if all(map(is_, new.values(), old.values())) else replace(part, **new)
        return part

    ready: Tagger = placed(tagger)
    if name is not None and not found:
        raise BlindnerError("This model reads no encoder. Leave out `encoder=`.")
    return ready
