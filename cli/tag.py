"""blindner tag: a saved model applied to text."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

import blindner
from blindner.files import writing_to
from blindner.io.options import ReadOptions
from blindner.protection import will_read

from .fitting import device_option, plugin_option
from .reading import read_options_without
from .terminal import output_option

if TYPE_CHECKING:
    from blindner.io.tagged import Tagged

_FORMATS = ("jsonl", "conll", "csv", "doccano", "label-studio", "spacy")


@click.command("tag", short_help="Find the entities in text with a saved model.")
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("source", metavar="[INPUT]", type=Path, default="-")
@output_option("The file to write; by default, stdout.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(_FORMATS),
    help="The output's format; by default the file's extension, or jsonl on stdout.",
)
@click.option("--per-line", is_flag=True, help="Each line of raw text is a document.")
@click.option("--text-column", metavar="NAME", help="The column or key that holds raw text.")
@click.option("--id-column", metavar="NAME", help="The column or key of ids, kept as they are.")
@click.option(
    "--names",
    metavar="FILE",
    type=Path,
    help="Phrases that are always entities: a phrase, a tab and a type on each line.",
)
@click.option(
    "--threshold",
    metavar="P",
    type=float,
    help="Give the entities whose probability is above P. A lower one finds more.",
)
@click.option(
    "--least-confident",
    metavar="N",
    type=click.IntRange(min=1),
    help="Give only the N sentences that are most worth labelling.",
)
@click.option("--domain", metavar="NAME", help="The text's domain, for a model that can use it.")
@click.option(
    "--encoder", metavar="hf:FOLDER", help="Where the model's encoder is, if it has moved."
)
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
    id_column: str | None,
    least_confident: int | None,
    encoder: str | None,
    device: str,
    plugins: tuple[str, ...],
    options: ReadOptions,
    **decoding: Any,
) -> None:
    """Tag INPUT: raw text or any readable format, as a file, a folder, or - for stdin.

    JSON Lines gives each entity's text, type, confidence and character offsets. Output in any
    format can be corrected, and then given to `blindner train` after the corpus.
    """
    from blindner.catalog.loading import locate
    from blindner.data.notes import Notes, warn_of
    from blindner.io.tagged_formats import writer_for
    from blindner.io.text.inputs import read_lots
    from blindner.io.writing import output_stream

    write = writer_for(output, output_format, at_once=per_line and output is None)
    will_read(model_path)
    will_read(source)
    model, notes = blindner.load(model_path, plugins, device=device, encoder=encoder), Notes()
    if decoding["names"] is not None:
        decoding["names"] = blindner.Names(decoding["names"])
    if click.get_current_context().params["read_tokenizer"] is None:
        options = replace(options, tokenizer=model.tokenizer)
    layout: dict[str, Any] = {"text_column": text_column, "id_column": id_column}
    lots = read_lots(locate(source), options, notes, per_line=per_line, **layout)
    with output_stream(output) if output else _stdout() as stream:
        if least_confident is None:
            write(_as_they_come(model, lots, decoding, stream), stream)
        else:
            write(
                _most_doubtful(model, chain.from_iterable(lots), least_confident, decoding), stream
            )
    warn_of(notes)


def _as_they_come(
    model: blindner.Model,
    lots: Iterable[Iterable[blindner.Document]],
    decoding: dict[str, Any],
    stream: BinaryIO,
) -> Iterator[Tagged]:
    from blindner.io.tagged import Tagged

    for lot in lots:
        for document, entities in model.tag_documents(lot, **decoding):
            yield Tagged.of(document, entities)
        stream.flush()


def _most_doubtful(
    model: blindner.Model,
    documents: Iterable[blindner.Document],
    count: int,
    decoding: dict[str, Any],
) -> Iterator[Tagged]:
    from blindner.io.tagged import Tagged

    for doubt in model.least_confident(documents, count, **decoding):
        yield Tagged.of(
            doubt.document,
            doubt.entities,
            sentence=doubt.sentence,
            expected_errors=doubt.expected_errors,
        )


@contextmanager
def _stdout() -> Iterator[BinaryIO]:
    with writing_to("to standard output"):
        yield sys.stdout.buffer
        # Left until Python exits, this would report a closed pipe as an exception.
        sys.stdout.buffer.flush()
