"""`blindner convert`."""

from __future__ import annotations

import click

from blindner.files import names_a_folder
from blindner.io.options import ReadOptions
from blindner.protection import will_write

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
    will_write(output, folder=names_a_folder(output))
    documents = load_corpus(corpus, options).documents
    write_documents(documents, output, to, scheme=scheme)
    tokens = sum(document.token_count for document in documents)
    entities = sum(len(s.spans) for document in documents for s in document.sentences)
    counts = f"documents {len(documents):,}, tokens {tokens:,}, entities {entities:,}"
    click.echo(plain(f"Wrote {output}: {counts}."), err=True)
