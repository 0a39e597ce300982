"""Systems against a baseline, domain by domain and on average, with significance marks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..errors import BlindnerError, unknown_name
from ..settings.sections import SignificanceSettings
from .counts import Counts, error_reduction
from .paired import DomainGroup, PairedDomain, Test
from .resampling import named_generator
from .significance import ALPHA, FEWEST_DOCUMENTS, PValues, holm, sign_flip_test
from .table import Cell, Comparison, Mark, Row, Wins

SystemCounts = Mapping[str, Mapping[str, Counts | Sequence[Counts] | None]]


def compare_systems(
    counts: SystemCounts,
    baseline: str,
    settings: SignificanceSettings,
    seed: int,
    means: Mapping[str, Sequence[str]],
) -> Comparison:
    """Compares every system with `baseline`.

    `counts[system][domain]` is one Counts, or one for each seed of the system. `means` names each
    group of domains that gets a mean row. Apart from `++` and Holm's correction, a cell depends
    only on its own system, the baseline, its domains and `seed`.

    None in place of counts is a hole. A system has no cell in a row where it has a hole in any
    domain, so all of a row's cells cover the same documents. A domain without gold entities is
    neither tested nor part of a mean, unless the mean has no other.
    """
    if baseline not in counts:
        raise unknown_name("baseline", baseline, counts)
    domains = _pair_domains(counts, settings.resamples, seed)
    groups = [(name, DomainGroup([domain])) for name, domain in domains.items()]
    groups += [(name, _group(name, members, domains)) for name, members in means.items()]
    others = [system for system in counts if system != baseline]

    tests = [group.choose_test(settings.test) for _, group in groups]
    raw = {
        (index, system): group.p_values(tests[index], system, baseline)
        for index, (_, group) in enumerate(groups)
        for system in others
        if group.has(system) and group.has(baseline) and group.effective_documents
    }
    corrected = {}
    if settings.correction == "holm":
        corrected = dict(zip(raw, holm([min(p) for p in raw.values()]), strict=True))

    rows = []
    for index, ((name, group), test) in enumerate(zip(groups, tests, strict=True)):
        cells = {s: Cell(group.f1(s), group.sd(s)) for s in counts if group.has(s)}
        for system in (s for s in cells if (index, s) in raw):
            key = index, system
            cell = _compared(group, system, baseline, raw[key], corrected.get(key))
            if cell.mark == "+" and _beats_runner_up(group, test, system, list(cells)):
                cell = replace(cell, mark="++")
            if index >= len(domains):
                cell = _with_sign_flip(cell, group, system, baseline, settings.resamples, seed)
            cells[system] = cell
        rows.append(_row(name, group, test, cells, means[name] if index >= len(domains) else ()))

    by_domain = tuple(rows[: len(domains)])
    return Comparison(
        systems=tuple(counts),
        baseline=baseline,
        resamples=settings.resamples,
        correction=settings.correction,
        domains=by_domain,
        means=tuple(rows[len(domains) :]),
        wins={system: Wins.among(by_domain, system) for system in others},
    )


def _pair_domains(counts: SystemCounts, resamples: int, seed: int) -> dict[str, PairedDomain]:
    domains = {}
    for name in dict.fromkeys(name for by_domain in counts.values() for name in by_domain):
        runs = {}
        for system, by_domain in counts.items():
            if (entry := by_domain.get(name, ())) is None:
                continue
            runs[system] = [entry] if isinstance(entry, Counts) else list(entry)
            if not runs[system]:
                raise BlindnerError(
                    f"The system {system!r} has no counts for the domain {name!r}. "
                    "Every system must be scored on every domain."
                )
        domains[name] = PairedDomain(name, runs, resamples, seed)
    if not domains:
        raise BlindnerError("There is no domain to compare the systems on.")
    return domains


def _group(name: str, members: Sequence[str], domains: Mapping[str, PairedDomain]) -> DomainGroup:
    if not members or len(set(members)) < len(members):
        raise BlindnerError(f"The mean {name!r} needs one or more domains, each named once.")
    for member in members:
        if member not in domains:
            raise unknown_name("domain", member, domains)
    named = [domains[member] for member in members]
    return DomainGroup([domain for domain in named if not domain.lacks_gold] or named)


def _compared(
    group: DomainGroup, system: str, baseline: str, p: PValues, p_corrected: float | None
) -> Cell:
    delta = group.delta(system, baseline)
    mark: Mark = ""
    if p_corrected is None or p_corrected <= ALPHA:
        if delta > 0 and p.better <= ALPHA:
            mark = "+"
        elif delta < 0 and p.worse <= ALPHA:
            mark = "-"
    return Cell(
        f1=group.f1(system),
        sd=group.sd(system),
        delta=delta,
        interval=group.interval(system, baseline),
        error_reduction=error_reduction(group.f1(baseline) + delta, group.f1(baseline)),
        p_better=p.better,
        p_worse=p.worse,
        p_corrected=p_corrected,
        mark=mark,
    )


def _beats_runner_up(group: DomainGroup, test: Test, system: str, systems: Sequence[str]) -> bool:
    """Whether `system` is significantly above the best of the rest, where there is a choice."""
    rest = [other for other in systems if other != system]
    if len(rest) < 2:
        return False
    runner_up = max(rest, key=group.f1)
    ahead = group.delta(system, runner_up) > 0
    return ahead and group.p_values(test, system, runner_up).better <= ALPHA


def _with_sign_flip(
    cell: Cell, group: DomainGroup, system: str, baseline: str, resamples: int, seed: int
) -> Cell:
    # Sorted, so that a sampled test does not depend on the order of the domains.
    deltas = sorted(DomainGroup([domain]).delta(system, baseline) for domain in group.domains)
    p = sign_flip_test(deltas, resamples, named_generator(seed, "sign-flip"))
    return replace(cell, sign_flip_p_better=p.better, sign_flip_p_worse=p.worse)


def _row(
    name: str, group: DomainGroup, test: Test, cells: dict[str, Cell], members: Sequence[str]
) -> Row:
    averaged = tuple(domain.name for domain in group.domains)
    return Row(
        name=name,
        domains=averaged,
        documents=group.documents,
        effective_documents=group.effective_documents,
        too_few_documents=group.documents < FEWEST_DOCUMENTS,
        test=test,
        cells=cells,
        left_out=tuple(member for member in members if member not in averaged),
    )
