"""`blindner convert`."""

from __future__ import annotations

from pathlib import Path

import click

from blindner.errors import BlindnerError
from blindner.files import check_writable, writing_to
from blindner.io.options import ReadOptions

from .reading import read_options
from .terminal import plain


@click.command("convert")
@click.argument("corpus")
@click.argument("output")
@click.option(
    "--to",
    type=click.Choice(["conll", "jsonl"]),
    help="The output's format, if its ending does not say. A folder gets conll by default.",
)
@click.option("--to-scheme", metavar="NAME", default="BIO", help="CoNLL's tags; BIO by default.")
@read_options
def command(corpus: str, output: str, to: str | None, to_scheme: str, options: ReadOptions) -> None:
    """Write a corpus as CoNLL or JSON Lines.

    OUTPUT is a .conll or .jsonl file, or a folder to hold <domain>/<split> files. Nothing is
    written unless it reads back with the same documents, tokens and entities.
    """
    from blindner.catalog import load_corpus
    from blindner.data.schemes import scheme_name
    from blindner.io.writing import write_documents

    scheme = scheme_name(to_scheme)
    _check_output(corpus, output)
    documents = load_corpus(corpus, options).documents
    write_documents(documents, output, to, scheme=scheme)
    tokens = sum(document.token_count for document in documents)
    entities = sum(len(s.spans) for document in documents for s in document.sentences)
    counts = f"documents {len(documents):,}, tokens {tokens:,}, entities {entities:,}"
    click.echo(plain(f"Wrote {output}: {counts}."), err=True)


def _check_output(corpus: str, output: str) -> None:
    target = Path(output)
    if output == "-":
        raise BlindnerError("Name a file or a folder to write, or /dev/stdout with --to.")
    with writing_to(target):
        is_folder = target.is_dir()
    if not is_folder:
        check_writable(target, inputs=[corpus])
    elif target.resolve() == Path(corpus).resolve():
        raise BlindnerError(f"Cannot write {target}: it is also the input. Name another folder.")
