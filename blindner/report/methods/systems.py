"""Each system in a sentence, from the settings that the run recorded for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...runs.run import Run
from ...settings.access import as_text, catalogue
from ..titles import listed
from .citations import cite

# These are stated once for the run, or in words.
_ELSEWHERE = ("tuning.", "significance.", "features.groups")
# What a setting is when it is switched off.
_OFF: tuple[object, ...] = (None, False, 0, "none", [])
_MODELS = {"xlm-roberta": "conneau2020unsupervised", "roberta": "liu2019roberta"}
_OF_WANG = ("private_linear", "private_crf", "classifier", "domain_feature")


@dataclass(frozen=True)
class Described:
    """`values` has each fixed setting's one value, and each tuned one's candidates."""

    name: str
    values: Mapping[str, Sequence[Any]]
    tuned: Sequence[str]
    files: Sequence[str]

    @classmethod
    def of(cls, run: Run, name: str) -> Described:
        grid = run.results.grids.get(name, {})
        fixed = {setting: [value] for setting, value in run.results.settings.get(name, {}).items()}
        return cls(name, fixed | grid, list(grid), list(run.files_read(name)))

    def may_be(self, setting: str, *wanted: object) -> bool:
        return any(value in wanted for value in self.values.get(setting, ()))

    def is_on(self, setting: str) -> bool:
        return any(value not in _OFF and value != () for value in self.values.get(setting, ()))

    @property
    def groups(self) -> list[str]:
        return list(
            dict.fromkeys(g for some in self.values.get("features.groups", ()) for g in some)
        )

    @property
    def family(self) -> str:
        if "features.groups" in self.values:
            return "a linear-chain CRF" + cite("lafferty2001conditional")
        if any(setting.startswith("neural.") for setting in self.values):
            return "a BiLSTM-CRF" + cite("lample2016neural")
        return ""

    def has_group(self, *words: str) -> bool:
        return any(word in group for group in self.groups for word in words)

    @property
    def has_lda(self) -> bool:
        return any("topics" in group for group in self.groups if group != "ner-topics")

    def uses(self, setting: str) -> bool:
        """Whether it can change this system's output. A run records its whole family's settings."""
        has_product = self.is_on("joint.product")
        has_ner_lda = has_product or "ner-topics" in self.groups
        is_student, is_neural = "distil.teacher" in self.values, "neural.epochs" in self.values
        has_external = is_student or self.has_group("external", "induced")
        has_vectors = self.has_group("vector") or (is_neural and bool(self.files))
        conditions = {
            "features.cluster_file": "clusters" in self.groups,
            "features.gazetteers": "gazetteers" in self.groups,
            "features.pos_tagger": "predicted-pos" in self.groups,
            "features.out_of_fold": any(group[:1].isupper() for group in self.groups),
            "features.folds": any(group[:1].isupper() for group in self.groups),
            "vectors.": has_vectors,
            "lda.": self.has_lda,
            "lda.sweeps": self.may_be("lda.engine", "gibbs"),
            "lda.passes": self.may_be("lda.engine", "gensim"),
            "nerlda.": has_ner_lda,
            "topics.": self.has_lda or has_ner_lda,
            "joint.": has_product,
            "joint.annealing_sweeps": self.may_be("joint.decoder", "gibbs"),
            "neural.word_size": not has_vectors,
            "neural.update_words": has_vectors,
            "neural.inference": any(self.is_on(f"neural.private_{s}") for s in ("linear", "crf")),
            "neural.domain_weight": self.is_on("neural.domain_task"),
            "neural.domain_size": self.is_on("neural.domain_feature"),
            "external.": has_external,
            "text.": has_external,
            "encoder.": self.has_group("encoder") or self.may_be("distil.teacher", "contextual"),
            "caseless.": self.is_on("caseless.fallback"),
        }
        return all(holds for start, holds in conditions.items() if setting.startswith(start))

    @property
    def settings(self) -> dict[str, str]:
        """The fixed ones that it used. One that is off, as it is by default, goes unsaid."""
        defaults = {name: setting.default for name, setting in catalogue().items()}
        return {
            name: as_text(values[0])
            for name, values in self.values.items()
            if name not in self.tuned and not name.startswith(_ELSEWHERE) and self.uses(name)
            if self.is_on(name) or defaults.get(name, True) not in (*_OFF, ())
        }

    @property
    def methods(self) -> list[str]:
        found = {
            "LDA topics" + cite("blei2003latent", "nallapati2010blind"): self.has_lda,
            "topics from NER-LDA" + cite("nallapati2010blind"): "ner-topics" in self.groups,
            "a weighted product with NER-LDA" + cite("nallapati2010blind"): self.is_on(
                "joint.product"
            ),
            "a multi-domain design" + cite("wang2020multidomain"): (
                any(self.is_on(f"neural.{name}") for name in (*_OF_WANG, "domain_task"))
                or self.may_be("neural.schedule", "per-domain", "sequential")
            ),
            "gradient reversal" + cite("ganin2014unsupervised"): self.may_be(
                "neural.domain_task", "adversarial"
            ),
            "a teacher's labels on external text": "distil.teacher" in self.values,
        }
        return [method for method, is_used in found.items() if is_used]


def system_sentences(systems: Sequence[Described]) -> Iterator[str]:
    """The first of a family in full, and the others by how they differ from it."""
    first: dict[str, Described] = {}
    for system in systems:
        base = first.setdefault(system.family, system)
        if system.family and base is not system:
            clauses = _differences(system, base)
            yield f"{system.name} is {base.name}{' ' if clauses else ''}{'; '.join(clauses)}."
        else:
            nothing = Described("", {}, (), ())
            clauses = _differences(system, nothing)
            family = system.family or "a tagger of the user's own"
            yield f"{system.name} is {family}{' ' if clauses else ''}{'; '.join(clauses)}."


def _differences(system: Described, base: Described) -> list[str]:
    clauses = []
    for word, has, lacks in (("with", system, base), ("without", base, system)):
        parts = [method for method in has.methods if method not in lacks.methods]
        if groups := [group for group in has.groups if group not in lacks.groups]:
            parts.append(f"the feature {'groups' if groups[1:] else 'group'} {listed(groups)}")
            if not base.name and (given := [g for g in groups if g in ("pos", "clusters")]):
                parts[-1] += f" ({listed(given)} only where the data supplies them)"
        if parts:
            clauses.append(f"{word} {', and '.join(parts)}")
    if files := [file for file in system.files if file not in base.files]:
        clauses.append(f"reading {listed([file + _model_cited(file) for file in files])}")
    ours, theirs = system.settings, base.settings
    # What the base switches on, and this system could use but leaves off.
    dropped = (name for name in theirs if name in system.values and system.uses(name))
    ours = {n: as_text(system.values[n][0]) for n in dropped if n not in system.tuned} | ours
    if changed := [f"{name}={value}" for name, value in ours.items() if theirs.get(name) != value]:
        clauses.append(f"with {', '.join(changed)}")
    return clauses


def _model_cited(file: str) -> str:
    name = file.removeprefix("hf:").removeprefix("FacebookAI/")
    keys = (key for start, key in _MODELS.items() if name in (f"{start}-base", f"{start}-large"))
    return cite(*keys)
