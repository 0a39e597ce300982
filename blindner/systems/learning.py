"""The tasks of a fitted feature. All that it learns from is the fold's sources."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from ..data.document import Document
from ..data.table import TokenTable
from ..errors import BlindnerError
from ..execution.tasks import Given, Task
from ..features import fitted
from ..features.columns import Columns
from ..features.fitted import FittedFeature, Learnt
from ..features.userclass import Fitted, Learner
from ..settings.sections import FeatureSettings
from .derived import AnyPart


def training_documents(sources: Sequence[AnyPart]) -> Task[list[Document]]:
    """What a user's `fit` is given: labelled documents, each with its domain and split."""
    names = [(part.domain, part.split) for part in sources]
    return Task(_named, names, [part.labelled for part in sources])


def _named(names: Sequence[tuple[str, str]], parts: Sequence[Sequence[Document]]) -> list[Document]:
    return [
        replace(document, domain=domain, split=split)
        for (domain, split), part in zip(names, parts, strict=True)
        for document in part
    ]


@dataclass(frozen=True)
class Learning:
    feature: FittedFeature
    sources: Sequence[AnyPart]
    settings: FeatureSettings
    seed: int

    def source_columns(self) -> list[Task[Columns]]:
        """For each of the sources, values from fits that did not see the token."""
        scheme, name = self.settings.out_of_fold, self.feature.name
        if scheme == "domains" and len({part.domain for part in self.sources}) < 2:
            raise BlindnerError(
                f"features.out_of_fold=domains fits {name} without each source domain in turn, and "
                f"{self.sources[0].domain!r} is the only one. Use features.out_of_fold=documents."
            )
        inputs = self._code, training_documents(self.sources), scheme, self.settings.folds
        label = f"{name}, out of fold"
        whole = Task(fitted.out_of_fold, *inputs, self.seed, role="fit", label=label)
        tables = [part.table for part in self.sources]
        return [Task(_of_part, whole, tables, number) for number in range(len(tables))]

    def columns(self, table: Task[TokenTable]) -> Task[Columns]:
        """For text to tag, from the fit on all the sources."""
        return Task(fitted.annotate, self._code, self._fitted, table)

    def learnt(self) -> Task[Learnt]:
        if self.feature.has_state:
            return Task(fitted.learnt_as_state, self._fitted)
        return Task(fitted.learnt_as_documents, training_documents(self.sources), self.seed)

    @property
    def _code(self) -> Given[FittedFeature]:
        return Given(self.feature, f"feature {self.feature.key}")

    @property
    def _fitted(self) -> Task[Fitted]:
        learner, documents = Task(Learner, self._code, self.seed), training_documents(self.sources)
        return Task(Fitted, learner, documents, role="fit", label=self.feature.name)


def _of_part(whole: Columns, tables: Sequence[TokenTable], number: int) -> Columns:
    starts = list(accumulate(map(len, tables), initial=0))
    return fitted.of_tokens(whole, slice(starts[number], starts[number + 1]))


def by_name(names: Sequence[str], learnt: Sequence[Learnt]) -> dict[str, Learnt]:
    return dict(zip(names, learnt, strict=True))
