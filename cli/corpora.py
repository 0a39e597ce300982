"""`blindner corpora`: the corpora that are known by name."""

from __future__ import annotations

import click


@click.group("corpora")
def command() -> None:
    """List and download the corpora that are known by name."""


@command.command("list")
def list_command() -> None:
    """Show each corpus with its size, licence and citation."""
    from blindner.catalog import list_corpora
    from blindner.report.layout import text_table

    entries = list_corpora()
    rows = []
    for entry in entries:
        counts = (entry.size.domains, entry.size.documents, entry.size.tokens, entry.size.entities)
        rows.append([entry.name, *(f"{count:,}" for count in counts), entry.status])
    header = ["Name", "Domains", "Documents", "Tokens", "Entities", "Status"]
    click.echo(text_table(header, rows, left=(0, 5)))
    for entry in entries:
        click.echo(f"\n{entry.description}")


@command.command()
@click.argument("name")
def fetch(name: str) -> None:
    """Download NAME from its publishers, verify it, convert it and cache it.

    BLINDNER_MIRROR names a folder or URL to take the files from instead, and BLINDNER_CACHE the
    folder to keep them in.
    """
    from rich.console import Console
    from rich.progress import Progress

    from blindner.catalog import corpus_info, fetch_corpus

    from .terminal import plain

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Fetching", total=None)
        path = fetch_corpus(name, lambda done, total: bar.update(task, completed=done, total=total))
    click.echo(f"{corpus_info(name).description}\n\nThe corpus is in {plain(str(path))}")
