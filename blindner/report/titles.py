"""How a run was made, in the words that its tables' titles share."""

from __future__ import annotations

from collections import Counter

from ..runs.results import Results

_PROTOCOLS = {
    "lodo": "each domain left out in turn",
    "ablation": "each domain left out in turn",
    "curve": "each domain the target in turn",
}


def title(results: Results, what: str) -> str:
    """Whatever departs from the plain protocol is stated, since it changes every figure."""
    parts = [f"{what} on {results.corpus}"]
    if results.zero_shot_corpus:
        parts.append(f"zero-shot on {results.zero_shot_corpus}")
    if results.sources and results.kind != "matrix":
        parts.append(f"trained on {listed(results.sources)} only")
    elif results.kind in _PROTOCOLS:
        parts.append(_PROTOCOLS[results.kind])
    if results.score_on == "test":
        parts.append("scored on test splits")
    return ", ".join(parts) + over_seeds(results)


def over_seeds(results: Results) -> str:
    counts = Counter(outcome.cell for outcome in results.outcomes).values()
    # Predictions that were made elsewhere may each have their own number of seeds.
    is_even = results.kind != "comparison" or min(counts) == max(counts)
    return (
        f", mean over {'' if is_even else 'up to '}{max(counts)} seeds" if max(counts) > 1 else ""
    )


def why_not_blind(results: Results) -> str:
    """Of the run as a whole. It is empty for a blind one."""
    reasons = []
    if results.target_text:
        reasons.append("the target's unlabelled text was allowed in training")
    if any(setup.shots for setup in results.setups.values()):
        reasons.append("with one shot or more, labelled documents of the target were trained on")
    return ", and ".join(reasons)


def listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
