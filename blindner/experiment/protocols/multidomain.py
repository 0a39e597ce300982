"""Train once on several domains; tag with the domain known, with it unknown, and on new domains."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...data.corpus import Corpus
from ...diagnostics import corpus_warnings
from ...errors import BlindnerError, unknown_name
from ...systems.parts import Part
from ..domains import check_trainable, domains_of
from ..folds import MACRO, Design, Fold, Setup, TestSet

KNOWN = Setup("known", is_domain_known=True)
UNKNOWN = Setup("unknown", "predictions/{system}/unknown")
ZERO_SHOT = Setup("zero-shot")


def train_once(
    corpus: Corpus, seed: int, chosen: Sequence[str] | None = None, zero_shot: Corpus | None = None
) -> Design:
    """The sources are train and dev splits."""
    domains = domains_of(corpus, seed)
    for name in chosen or ():
        if name not in domains:
            raise unknown_name("domain", name, domains)
    kept = [domain for name, domain in domains.items() if chosen is None or name in chosen]
    parts = [part for domain in kept if domain.is_source for part in domain.parts]
    sources = tuple(part for part in parts if part.split != "test")
    seen = [part for part in parts if part.split == "test"]
    unseen = [part for domain in kept if not domain.is_source for part in domain.parts]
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
        warnings.append(f"Trained on, but without a test split to score: {', '.join(untested)}.")
    if zero_shot is not None:
        if unseen:
            left_out = ", ".join(part.domain for part in unseen)
            warnings.append(f"{zero_shot.name} takes the place of the test-only {left_out}.")
        unseen = _whole_domains(zero_shot, names, warnings)
    if len(names) < 2 and not unseen:
        raise BlindnerError(
            f"This experiment takes two or more domains, and has only {names[0]!r}. Give a "
            "folder with a file or a folder for each domain, a manifest, or `zero_shot=`."
        )
    used = (replace(d, domain=p.domain) for p in (*parts, *unseen) for d in p.documents)
    warnings += corpus_warnings(Corpus(tuple(used)))
    tests = [TestSet.of(setup, part, MACRO) for setup in (KNOWN, UNKNOWN) for part in seen]
    tests += [TestSet.of(ZERO_SHOT, part, MACRO) for part in unseen]
    return Design([Fold(sources, tuple(tests))], [*sources, *seen, *unseen], warnings)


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
