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
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@read_options
def command(gold: Path, predicted: Path | None, as_json: bool, options: ReadOptions) -> None:
    """Exact-span precision, recall and F1 of PREDICTED against GOLD, per type and overall.

    Both are files, or folders of domains, with the same tokens; GOLD may be a corpus's name.
    Without PREDICTED, the last two columns of GOLD are the gold and the predicted tag.
    """
    from blindner.catalog.loading import locate
    from blindner.data.notes import warn_of
    from blindner.evaluation import score
    from blindner.io.pairs import read_pair
    from blindner.report.scores import scores_text

    pair = read_pair(locate(gold), predicted, options)
    notes = list(dict.fromkeys(note for corpus in pair for note in corpus.notes))
    warn_of(notes)
    evaluation = score(*pair)
    if as_json:
        click.echo(json.dumps({**asdict(evaluation), "notes": list(map(asdict, notes))}, indent=2))
    else:
        click.echo(scores_text(evaluation))
