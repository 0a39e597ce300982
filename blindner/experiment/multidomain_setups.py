"""Which documents a multidomain run trains on, and which it tags in each set-up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..data.corpus import Corpus
from ..diagnostics import corpus_warnings
from ..errors import BlindnerError, unknown_name
from ..systems.parts import Part
from .multidomain_results import SetupName
from .protocol import check_trainable, documents_of, domains_of


@dataclass(frozen=True)
class Setups:
    """`sources` are train and dev splits. `targets` has one part for each domain of a set-up."""

    sources: tuple[Part, ...]
    targets: dict[SetupName, list[Part]]
    warnings: list[str]

    @classmethod
    def of(
        cls, corpus: Corpus, chosen: Sequence[str] | None, zero_shot: Corpus | None, seed: int
    ) -> Setups:
        domains = domains_of(corpus, seed)
        for name in chosen or ():
            if name not in domains:
                raise unknown_name("domain", name, domains)
        kept = [own for name, own in domains.items() if chosen is None or name in chosen]
        parts = [part for own in kept if own.is_source for part in own.parts]
        sources = tuple(part for part in parts if part.split != "test")
        seen = [part for part in parts if part.split == "test"]
        unseen = [part for own in kept if not own.is_source for part in own.parts]
        if not seen:
            raise BlindnerError(
                f"No domain of {corpus.name} has both a test split and another to train on. "
                "`blindner check` lists each domain's splits."
            )
        check_trainable(sources)

        warnings = []
        names = list(dict.fromkeys(part.domain for part in sources))
        for name in names:
            if not any(d.sentences for p in sources if p.domain == name for d in p.documents):
                raise BlindnerError(f"The train and dev splits of {name!r} hold no tokens.")
        if untested := [name for name in names if name not in {part.domain for part in seen}]:
            warnings.append(
                f"Trained on, but without a test split to score: {', '.join(untested)}."
            )
        if zero_shot is not None:
            if unseen:
                left_out = ", ".join(part.domain for part in unseen)
                warnings.append(f"{zero_shot.name} takes the place of the test-only {left_out}.")
            unseen = _whole_domains(zero_shot, names, warnings)
        if len(names) < 2 and not unseen:
            raise BlindnerError(
                f"This experiment takes two or more domains, and has only {names[0]!r}. Give a "
                "folder with a file or a folder for each domain, a manifest, or --zero-shot."
            )
        used = (replace(d, domain=p.domain) for p in (*parts, *unseen) for d in p.documents)
        warnings += corpus_warnings(Corpus(tuple(used)))
        targets: dict[SetupName, list[Part]] = {"known": seen, "unknown": seen, "zero-shot": unseen}
        return cls(sources, {name: own for name, own in targets.items() if own}, warnings)

    @property
    def tested(self) -> list[Part]:
        return [*self.targets["known"], *self.targets.get("zero-shot", ())]

    @property
    def source_names(self) -> list[str]:
        return list(dict.fromkeys(part.domain for part in self.sources))

    def unseen_types(self) -> dict[str, list[str]]:
        taught = _types(self.sources)
        return {p.domain: new for p in self.tested if (new := sorted(_types([p]) - taught))}


def _whole_domains(corpus: Corpus, sources: Sequence[str], warnings: list[str]) -> list[Part]:
    """Nothing of this corpus is trained on, so all its splits are tagged."""
    parts: list[Part] = []
    for name, domain in domains_of(corpus, 0).items():
        shown = name
        while shown in sources or (shown != name and shown in corpus.domains):
            shown += " (zero-shot)"
        if shown != name:
            warnings.append(
                f"The zero-shot corpus has a domain with the name of the source {name!r}. It is "
                f"shown as {shown!r}, and is not zero-shot if the two are one genre."
            )
        parts.append(Part(shown, "test", domain.documents))
    return parts


def _types(parts: Sequence[Part]) -> set[str]:
    return {span.type for d in documents_of(parts) for s in d.sentences for span in s.spans}
