"""Telling what a file holds, and which files of a collection are documents."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Literal

from ...data.notes import Notes
from ...errors import InputError
from ..formats import columns, conllu
from ..formats.blocks import ReadJob
from ..options import ReadOptions
from ..textio import split_lines
from .textfiles import HEAD, TextFile

Kind = Literal["text", "json", "table", "sgml", "tokens"]

_TOKEN_NAME = re.compile(r"(?:conll(?:up?)?|\.iob[12]?|\.bio|\.ann|\.apf\.xml|\.toml)(?:\.gz)?$")
_TABLE_NAME = re.compile(r"\.[ct]sv(?:\.gz)?$", re.IGNORECASE)
_SGML = re.compile(r"(?:<(?:[!?]|GWENG|FILE)[^<>]*+>\s*+){0,4}<DOC[\s>]", re.IGNORECASE)
_JSON = re.compile(r'(?:\[\s*+)?\{\s*+"')
_JSON_NAME = re.compile(r"\.(?:jsonl?|ndjson)(?:\.gz)?$", re.IGNORECASE)
_JSON_TOKENS = re.compile(r'"(?:tokens|words|sentences)"\s*+:\s*+\[')
_TOKEN_MARK = re.compile(r"^(?:-DOCSTART-|# (?:sent_id|global\.columns|newdoc)\b)", re.MULTILINE)
_TAGGED_ROW = re.compile(r'(?m)[\t ,;]"?(?:O|[BIESLUM]-[^\s,;]{1,99}+)"?(?:[\t,;].*+|$)')
_CLEARLY_TAGGED = re.compile(r'\t[BIESLUM]-|[\t ,;]"?O(?:$|[\t ,;"])')
_FEWEST_ROWS = 3

_ABOUT = re.compile(r"(?i)(?:readme|licen[cs]e|copying|changelog)(?:\.(?:txt|md|rst|1st))?")
_NOT_TEXT = re.compile(
    r"(?i)\.(?:ann|conf|cfg|ini|toml|ya?ml|dtd|xml|rels|html?|css|js|py|sh|pdf|docx?|xlsx?|rtf|"
    r"png|jpe?g|gif|db|zip|tar|tgz)$"
)
_SGML_NAME = re.compile(r"(?:\.gz|\.sgml?|_[0-9]{6})$")
# Files beside sub-folders describe a collection if they are at most this share of it.
_LOOSE_SHARE = 0.05


def kind_of(file: TextFile, head: str) -> Kind:
    """What a file holds, from its name and the start of its text."""
    start = head.lstrip()
    if _SGML.match(start):
        return "sgml"
    if is_json(file, start):
        return "json" if '"text"' in start and not _JSON_TOKENS.search(start) else "tokens"
    if start and (_TOKEN_NAME.search(file.name) or _TOKEN_MARK.search(start)):
        return "tokens"
    is_table = _TABLE_NAME.search(file.name) is not None
    if is_table or _may_be_rows(start):
        lines = list(islice(split_lines([head], file.path), columns.SAMPLE_LINES))
        whole = lines[:-1] if len(head) == HEAD else lines
        job = ReadJob(file.path, ReadOptions(), Notes(), labelled=False)
        if whole and (conllu.recognises(whole) or columns.recognise(whole, job)):
            return "tokens"
    return "table" if is_table else "text"


def is_json(file: TextFile, head: str) -> bool:
    return bool(_JSON.match(head.lstrip()) or _JSON_NAME.search(file.name))


def may_be_prose(file: TextFile, head: str) -> bool:
    """Whether a file that passes for columns has no name, mark or entity tags to prove it."""
    named = _TOKEN_NAME.search(file.name) or _TABLE_NAME.search(file.name)
    if named or is_json(file, head) or _TOKEN_MARK.search(head):
        return False
    return not any(row.count("\t") >= 9 or _CLEARLY_TAGGED.search(row) for row in _rows(head))


def _rows(head: str) -> list[str]:
    return [row for line in head.splitlines()[:60] if (row := line.strip()) and row[0] != "#"]


def _may_be_rows(head: str) -> bool:
    """Whether the lines are regular enough to be columns. This rules out prose quickly."""
    rows = _rows(head)
    if len(rows) < _FEWEST_ROWS and not any("\t" in row for row in rows):
        return False  # "Take the I-95" and "Jackie O" are not a token and its tag
    if len(_TAGGED_ROW.findall("\n".join(rows))) > 0.5 * len(rows):
        return True
    widths = Counter(row.count("\t") or -len(row.split()) for row in rows)
    return len(rows) >= 4 and max(widths.values()) >= 0.8 * len(rows)


def document_files(
    files: Sequence[TextFile], root: Path, include: str | None, notes: Notes
) -> list[TextFile]:
    """The files that `include` matches, less those that only describe or accompany the text."""
    if include is not None:
        matched = [file for file in files if matches(file.name, include)]
        if files and not matched:
            raise InputError(
                f"No file matches external.include={include!r}. "
                f"The names here are like {files[0].name!r}.",
                root,
            )
        files = matched

    def without(kind: str, reason: str, unwanted: Callable[[TextFile], object]) -> list[TextFile]:
        kept: list[TextFile] = []
        names: list[str] = []
        for file in files:
            if unwanted(file):
                names.append(file.name)
            else:
                kept.append(file)
        if names:
            listed = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
            notes.add(kind, f"Left out, {reason}: {listed}", root, count=len(names))
        return kept

    files = without("not-text", "as not text", lambda file: _NOT_TEXT.search(file.name))
    loose = _loose(files)
    files = without(
        "not-a-document",
        "as about the documents or lying beside their folders",
        lambda file: file.name in loose or _ABOUT.fullmatch(file.name.rpartition("/")[2]),
    )
    if _is_sgml_delivery(files):
        files = without("not-sgml", "as not Gigaword text", lambda f: not _SGML_NAME.search(f.name))
    return list(files)


def matches(name: str, glob: str) -> bool:
    """Whether `glob` matches the whole of a relative name, or a run of its parts."""
    glob = glob.removeprefix("./").rstrip("/")
    return any(fnmatchcase(f"/{name}/", f"*/{form}/*") for form in (glob, glob.replace("**/", "")))


def _loose(files: Sequence[TextFile]) -> set[str]:
    folders = [file.name.rpartition("/")[0] for file in files]
    directly_in = Counter(folders)
    beneath: Counter[str] = Counter()
    for folder, count in directly_in.items():
        for ancestor in _ancestors(folder):
            beneath[ancestor] += count
    return {
        file.name
        for file, folder in zip(files, folders, strict=True)
        if directly_in[folder] <= _LOOSE_SHARE * beneath[folder]
    }


def _ancestors(folder: str) -> Iterator[str]:
    return ("/".join(parent.parts) for parent in PurePosixPath(folder).parents)


def _is_sgml_delivery(files: Sequence[TextFile]) -> bool:
    """Whether SGML files stand in a `data` folder, beside which the publisher puts its manuals."""
    for file in files:
        if "/data/" in f"/{file.name}" and _SGML_NAME.search(file.name):
            try:
                return kind_of(file, file.open("latin-1", Notes())[0]) == "sgml"
            except InputError:
                continue  # reported when its turn comes
    return False
