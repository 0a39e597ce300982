"""`blindner check`: what a corpus holds, and what in it would break blindness."""

from __future__ import annotations

from pathlib import Path

import click

from blindner.io.options import ReadOptions

from .reading import read_options


@click.command("check")
@click.argument("corpus")
@click.option(
    "--against",
    metavar="TEXT",
    type=click.Path(path_type=Path),
    help="Unlabelled text to compare with each domain, and to search for the corpus's documents.",
)
@click.option("--json", "as_json", is_flag=True, help="Print everything found, as JSON.")
@read_options
def command(corpus: str, against: Path | None, as_json: bool, options: ReadOptions) -> None:
    """Describe a corpus and find what would break blindness.

    CORPUS is a file, a folder, a TOML manifest or a name from `blindner corpora list`.
    """
    from blindner.catalog import load_corpus, locate_text
    from blindner.diagnostics import check_corpus, offset_warnings
    from blindner.errors import warn
    from blindner.io.text.unlabelled import ExternalText
    from blindner.report.check import check_json, check_text

    text = None
    if against is not None:
        text = ExternalText(
            locate_text(against), tokenizer=options.tokenizer, encoding=options.encoding
        )
        text.check()
    loaded = load_corpus(corpus, options)
    for message in offset_warnings(loaded.documents, options.tokenizer):
        warn(message)
    check = check_corpus(loaded, text)
    click.echo(check_json(check) if as_json else check_text(check))
