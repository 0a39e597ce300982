"""What the paragraph says of the data, the protocol, tuning, the tests and the software."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from ...catalog.recipes import load_recipe
from ...runs.results import Results
from ...runs.run import Run
from ...settings.access import as_text
from .. import tables
from ..setups import setups_of
from ..titles import listed, why_not_blind
from .citations import cite
from .systems import Described

_CORPORA = {
    "ewt": ("mayhew2024universal",),
    "gum": ("zeldes2017gum", "aoyama2023gentle"),
    "mixed": (
        *("mayhew2024universal", "derczynski2016broad", "derczynski2017results"),
        *("balasuriya2009named", "alvarado2015domain"),
    ),
    "norne": ("jorgensen2020norne",),
}
_BOOTSTRAP = "a paired bootstrap" + cite("bergkirkpatrick2012empirical")
_TESTS = {
    "bootstrap": _BOOTSTRAP,
    "t-test": f"a t-test on the standard error of {_BOOTSTRAP}",
    "randomisation": "a paired randomisation test" + cite("yeh2000accurate"),
}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def data(run: Run) -> Iterator[str]:
    results, splits = run.results, run.evidence.splits
    domains = list(dict.fromkeys(split.domain for split in splits))
    documents, tokens = sum(s.documents for s in splits), sum(s.tokens for s in splits)
    types = sorted({t for o in results.outcomes for t, scores in o.by_type.items() if scores.gold})
    corpus = results.corpus + _cited(results, results.corpus, tokens)
    if second := results.zero_shot_corpus:
        corpus += f" and, zero-shot, {second}{_cited(results, second, tokens)}"
    sizes = f"{_counted(documents, 'document')} and {_counted(tokens, 'token')}"
    where = f" in {len(domains)} domains ({', '.join(domains)})" if len(domains) > 1 else ""
    kinds = (
        f", with entities of {'types' if types[1:] else 'type'} {listed(types)}" if types else ""
    )
    yield f"We use {corpus}: {sizes}{where}{kinds}."
    yield from results.notes
    if results.caveat:
        yield results.caveat


def _cited(results: Results, name: str, tokens: int) -> str:
    """A user's folder may have a published corpus's name, so it must have its size too."""
    if name not in _CORPORA:
        return ""
    is_named = name in shlex.split(results.signature.command)
    return cite(*_CORPORA[name]) if is_named or load_recipe(name).size.tokens == tokens else ""


def protocol(run: Run) -> Iterator[str]:
    results, setups = run.results, setups_of(run.results)
    targets = listed(list(dict.fromkeys(r.name for s in setups for r in s.comparison.domains)))
    sources = (
        f"{listed(results.sources)}, less the target" if results.sources else "the other domains"
    )
    scored = "the target's test split" if results.score_on == "test" else "the whole target"
    if results.kind == "comparison":
        yield f"We compare the given predictions of {listed(results.systems)}."
    elif results.kind == "multidomain":
        yield (
            f"Each system is trained once on the source domains{cite('wang2020multidomain')}, and "
            f"scored in the set-ups {listed([setup.title for setup in setups])}."
        )
    elif results.kind == "matrix":
        yield (
            f"Each system is trained on each of {listed([s.source or '' for s in setups])} alone, "
            f"and each other domain of {targets} is a target; we score {scored}."
        )
    else:
        yield (
            f"We leave one domain out{cite('nallapati2010blind')}: with each of {targets} as the "
            f"target, a system is trained on {sources} and scored on {scored}."
        )
    if shots := [f"{setup.shots:,}" for setup in setups if setup.shots is not None]:
        yield f"We add nested samples of {listed(shots)} documents of the target's train split."
    if shares := [f"{100 * setup.fraction:g}%" for setup in setups if setup.fraction is not None]:
        yield f"The sources are cut to nested samples of {listed(shares)} of their documents."
    if cases := [setup.title for setup in setups if results.setups[setup.name].recased]:
        yield f"The targets are also scored {listed(cases)}."
    if results.gaps:
        yield "For reference, each system is also trained with the target's train and dev splits."
    if reason := why_not_blind(results):
        yield f"These results are not blind: {reason}."
    elif any(part.saw_target for parts in run.evidence.fits.values() for part in parts):
        yield "Some fitted parts saw text that they are scored on."
    elif results.kind not in ("comparison", "multidomain"):
        aside = "That reference aside, no" if results.gaps else "No"
        yield f"{aside} part of the target, labelled or not, is used in training or tuning."


def tuning(systems: Sequence[Described]) -> Iterator[str]:
    by_scheme: dict[str, list[str]] = {}
    for system in systems:
        names = [name for name in system.tuned if system.uses(name)]
        grids = [f"{n} in {{{', '.join(map(as_text, system.values[n]))}}}" for n in names]
        if system.may_be("tuning.scheme", "domains"):
            scheme = f"held-out source domains, in up to {system.values['tuning.folds'][0]} groups"
        else:
            scheme = "the sources' dev and test splits"
        if grids:
            by_scheme.setdefault(scheme, []).append(f"for {system.name}, {listed(grids)}")
    for scheme, choices in by_scheme.items():
        yield f"By F1 on {scheme}, we choose, {'; '.join(choices)}."
    if not by_scheme:
        yield "No setting is tuned."


def testing(results: Results) -> Iterator[str]:
    comparisons = [setup.comparison for setup in setups_of(results)]
    means = [row for comparison in comparisons for row in comparison.means]
    yield "We report exact-span F1 over all types" + (
        ", and its unweighted mean over domains." if means else "."
    )
    if empty := list(dict.fromkeys(name for row in means for name in row.left_out)):
        yield f"The mean leaves out {listed(empty)}, for lack of gold entities."
    seeds = list(dict.fromkeys(str(outcome.seed) for outcome in results.outcomes))
    if len(seeds) > 1:
        yield f"Scores are means over the seeds {listed(seeds)}."
    elif results.kind != "comparison":
        yield f"The seed is {seeds[0]}."
    rivals = [results.baseline] if len(results.systems) > 1 else []
    rivals += ["themselves across set-ups"] if results.trends else []
    comparisons += results.trends.values()
    tests = dict.fromkeys(row.test for row in tables.rows_of(comparisons) if tables.is_tested(row))
    if tests:
        first = comparisons[0]
        holm = "Holm's correction" + cite("holm1979simple")
        used = " or, where documents are few, ".join(_TESTS[t] for t in _TESTS if t in tests)
        yield (
            f"Systems are tested against {listed(rivals)} by {used}, over documents, one-tailed at "
            f"95%, with {first.resamples:,} resamples and "
            f"{holm if first.correction == 'holm' else 'no correction for multiple comparisons'}. "
            "Intervals are paired 95% bootstrap intervals, widened by Student's t."
        )
    if results.failures:
        yield f"Failures left {_counted(len(results.failures), 'result')} missing."


def software(run: Run) -> Iterator[str]:
    versions, seconds, jobs = run.evidence.versions, run.evidence.seconds, run.evidence.jobs
    names = [f"{name} {version}" for name, version in versions.items() if "blindner" not in name]
    installed = f", with {listed(names)} installed" if names else ""
    yield f"We used blindner {run.results.signature.blindner}{installed}."
    if seconds is not None:
        time = f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes"
        cores = f" on {_counted(jobs, 'core')}" if jobs else ""
        yield f"The run took {time}{cores}."
