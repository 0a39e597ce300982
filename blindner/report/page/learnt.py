"""The topics that were fitted, and the curves of tuning and training."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ...runs.analyses import Trial
from ...runs.results import Results
from ...runs.run import Run
from ...settings.access import as_text
from ...systems.base import TopicSummary
from ..setups import SetupView, setups_of
from ..sheet import Line, Table
from .plots import Plot, Series, line_plot

# Rows of words over all models, and labels in a topic, that the page has room for.
_MOST_ROWS, _MOST_LABELS, _LONGEST_ROW = 5_000, 4, 100
_MOST_NAMED = 3


def topic_models(run: Run, setups: Sequence[SetupView]) -> list[Table]:
    users: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for setup in setups:
        for place, outcome in setup.outcomes.items():
            for key in run.evidence.topic_models.get(outcome.key, ()):
                users[key].append(place)
    room = max(_MOST_ROWS // max(len(users), 1), _MOST_LABELS)
    return [_topics(run.evidence.topics.get(key, []), uses, room) for key, uses in users.items()]


def _topics(topics: Sequence[TopicSummary], users: Sequence[tuple[str, str]], room: int) -> Table:
    labelled = any(topic.label_mix for topic in topics)
    lines: list[Line] = []
    shown = 0
    for shown, topic in enumerate(topics, 1):
        labels = sorted(topic.words, key=lambda label: -topic.label_mix.get(label, 0))
        for turn, label in enumerate(islice(labels, _MOST_LABELS)):
            mix = [label, f"{topic.label_mix.get(label, 0):.1%}"] if labelled else []
            lines.append(
                ["" if turn else str(shown - 1), *mix, " ".join(topic.words[label])[:_LONGEST_ROW]]
            )
        if len(lines) >= room:
            break
    systems, domains = (list(dict.fromkeys(names)) for names in zip(*users, strict=True))
    who, where = (
        ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} {noun}"
        for names, noun in ((systems, "systems"), (domains, "targets"))
    )
    notes = [f"The first {shown} of {len(topics)} topics; evidence.json has all."]
    return Table(
        f"{'NER-LDA' if labelled else 'LDA'} of {who}, for {where}",
        ["Topic", "Label", "Share", "Top words"] if labelled else ["Topic", "Top words"],
        lines,
        notes if shown < len(topics) else [],
        left=(1, 3),
    )


def curves(results: Results) -> list[Plot]:
    trials: defaultdict[str, dict[str, list[Trial]]] = defaultdict(dict)
    epochs: defaultdict[tuple[str, bool], dict[str, Series]] = defaultdict(dict)
    # A run with `fits` tunes once for all its domains. Of several set-ups, the first is shown.
    for setup in [] if results.fits else setups_of(results)[:1]:
        for (system, domain), outcome in setup.outcomes.items():
            if outcome.trials:
                trials[system][setup.label(domain)] = outcome.trials
    for fit in results.fits:
        seed = f"seed {fit.seed}"
        if fit.trials:
            trials[fit.system][seed] = fit.trials
        for network in fit.networks if fit.seed == results.seeds[0] else ():
            points, best = list(enumerate(network.dev_scores, 1)), network.best_epoch - 1
            if points:
                group = (fit.system, True) if len(fit.networks) > 1 else ("", False)
                series = Series(points, best if 0 <= best < len(points) else None)
                epochs[group][network.name if group[1] else fit.system] = series
    return [
        *(plot for system, by_line in trials.items() for plot in _tuning(system, by_line)),
        *(
            line_plot(
                f"The networks of {system}" if many else "Training",
                lines,
                ("Epoch", "Score on source dev data"),
            )
            for (system, many), lines in epochs.items()
        ),
    ]


def _tuning(system: str, trials: Mapping[str, Sequence[Trial]]) -> Iterator[Plot]:
    """For each setting, the best F1 that each of its values reached, less the best of all."""
    every = [trial for tried in trials.values() for trial in tried]
    for name in dict.fromkeys(name for trial in every for name in trial.settings):
        given = {as_text(t.settings[name]): t.settings[name] for t in every if name in t.settings}
        ticks = list(given)
        if all(isinstance(value, int | float) for value in given.values()):
            ticks.sort(key=given.__getitem__)
        lines = {}
        for line, tried in trials.items():
            best: dict[int, float] = {}
            for trial in sorted(tried, key=lambda trial: trial.f1):
                if name in trial.settings:
                    best[ticks.index(as_text(trial.settings[name]))] = trial.f1
            if best:
                top = max(tried, key=lambda trial: trial.f1)
                ring = sorted(best).index(ticks.index(as_text(top.settings[name])))
                lines[line] = Series([(x, best[x] - top.f1) for x in sorted(best)], ring)
        if len(ticks) > 1:
            labels = (name, "Held-out source F1, less the best")
            yield line_plot(f"{system}: {name}", lines, labels, ticks)
