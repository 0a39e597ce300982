"""blindner score: precision, recall and F1 of any system's output."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import click

from blindner.io.options import ReadOptions

from .reading import read_options


@click.command("score", short_help="Score predictions against gold labels.")
@click.argument("gold", type=click.Path(path_type=Path))
@click.argument("predicted", type=click.Path(path_type=Path), required=False)
@click.option("--targets", metavar="X,Y", help="The domains to score; all by default.")
@click.option("--system", metavar="NAME", help="One of a run's systems; all by default.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@read_options
def command(
    gold: Path,
    predicted: Path | None,
    targets: str | None,
    system: str | None,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Exact-span precision, recall and F1 of PREDICTED against GOLD, per type and overall.

    Both are files, or folders of domains, with the same tokens; GOLD may be a corpus's name.
    Without PREDICTED, the last two columns of GOLD are the gold and the predicted tag. A run
    folder, or its predictions/SYSTEM, is scored with every seed, and needs no other gold.
    """
    from blindner.experiment.judging.scoring import score_systems
    from blindner.report.layout import printable
    from blindner.report.scores import scores_text

    scores, notes = score_systems(gold, predicted, system, targets, options)
    only = next(iter(scores.values())) if len(scores) == 1 else None
    if as_json:
        tree = asdict(only) if only else {"systems": {n: asdict(e) for n, e in scores.items()}}
        click.echo(json.dumps({**tree, "notes": list(map(asdict, notes))}, indent=2))
    elif only:
        click.echo(scores_text(only))
    else:
        click.echo("\n\n".join(f"{printable(n)}\n\n{scores_text(e)}" for n, e in scores.items()))
