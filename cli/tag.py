"""blindner tag: a saved model applied to text."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import BinaryIO

import click

import blindner
from blindner.files import check_writable, writing_to
from blindner.io.options import ReadOptions

from .fitting import device_option, plugin_option
from .reading import read_options_without
from .terminal import plain


@click.command("tag", short_help="Find the entities in text with a saved model.")
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("source", metavar="[INPUT]", type=Path, default="-")
@click.option("-o", "--output", type=Path, help="A .jsonl or .conll file; by default, stdout.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["jsonl", "conll"]),
    help="The output's format; by default the file's extension, or jsonl on stdout.",
)
@click.option("--per-line", is_flag=True, help="Each line of raw text is a document.")
@click.option("--text-column", metavar="NAME", help="The column or key that holds raw text.")
@click.option("--domain", metavar="NAME", help="The text's domain, for a model that can use it.")
@device_option
@plugin_option
@read_options_without("repair", "keep_types", "drop_types", "rename_types", "type_preset")
def command(
    model_path: Path,
    source: Path,
    output: Path | None,
    output_format: str | None,
    per_line: bool,
    text_column: str | None,
    domain: str | None,
    device: str,
    plugins: tuple[str, ...],
    options: ReadOptions,
) -> None:
    """Tag INPUT: raw text or any readable format, as a file, a folder, or - for stdin.

    JSON Lines gives each entity's text, type, confidence and character offsets.
    """
    from blindner.catalog.loading import locate
    from blindner.data.notes import Notes, warn_of
    from blindner.io import writing
    from blindner.io.text.inputs import read_inputs

    if output == Path("-"):
        output = None
    if output is not None:
        output_format = writing.output_format(output, output_format)
        check_writable(output, inputs=[model_path, source])
        if source.resolve() in output.resolve().parents:
            problem = f"Cannot write {output}: it lies in {source}, and would be read as input."
            raise click.ClickException(plain(f"{problem} Name a file outside that folder."))
    model, notes = blindner.load(model_path, plugins, device=device), Notes()
    if click.get_current_context().params["read_tokenizer"] is None:
        options = replace(options, tokenizer=model.tokenizer)
    source = locate(source)
    documents = read_inputs(source, options, notes, per_line=per_line, text_column=text_column)
    tagged = model.tag_documents(documents, domain=domain)
    with writing.output_stream(output) if output else _stdout() as stream:
        if output_format == "conll":
            writing.write_conll((document for document, _ in tagged), stream)
        else:
            records = ((d, {"entities": list(map(asdict, found))}) for d, found in tagged)
            writing.write_jsonl(records, stream)
    warn_of(notes)


@contextmanager
def _stdout() -> Iterator[BinaryIO]:
    with writing_to("to standard output"):
        yield sys.stdout.buffer
        # Left until Python exits, this would report a closed pipe as an exception.
        sys.stdout.buffer.flush()
