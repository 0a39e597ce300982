"""Finding the files of a corpus in a folder, and the domain and split that each path implies."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.document import SPLITS
from ..data.notes import Notes
from ..data.splits import split_named
from ..errors import InputError
from ..protection import will_read
from .detection import OWN_FILES, detect_format, suffix
from .formats.records import Record
from .options import ReadOptions
from .portable import original

_ASIDE = re.compile(
    r"\.|~\$|__|.*~$|(?:readme|licen[cs]e|copying|changelog|citation|thumbs\.db|desktop\.ini)\b"
    r"|.*\.(?:md|rst|bak|orig|swp)$",
    re.IGNORECASE,
)
# A file with one of these endings is meant as data, so failing to read it is an error.
_DATA_SUFFIXES = frozenset(
    {
        ".conll",
        ".conllu",
        ".conllup",
        ".iob",
        ".iob2",
        ".bio",
        ".bmes",
        ".tsv",
        ".csv",
        ".jsonl",
        ".parquet",
        ".spacy",
    }
)
_OTHER_SUFFIXES = frozenset({".py", ".sh", ".toml", ".yaml", ".yml", ".html", ".conf", ".log"})
_EDGE_WORDS = (re.compile(r"[^\W\d_]+(?=[\W\d_]*$)"), re.compile(r"^[^\W\d_]+"))


@dataclass(frozen=True)
class PlacedFile:
    """A file, or a folder that one reader takes whole. `name` starts its documents' ids.

    `fixed` says that the domain and split hold even where the file names others. A table that is
    in memory has its `rows`.
    """

    path: Path
    options: ReadOptions
    format: str | None
    name: str
    domain: str | None = None
    split: str | None = None
    fixed: bool = False
    rows: Sequence[Record] | None = None


def find_files(path: Path, options: ReadOptions, notes: Notes) -> list[PlacedFile]:
    """What to read at `path`, in order of domain, split and name."""
    if options.format == "text":
        problem = "Labels are needed here, and the format text has none: it is for `blindner tag`."
        raise InputError(f"{problem} Name another `format=`, or none.", path)
    will_read(path)
    if not path.is_dir():
        return [PlacedFile(path, options, detect_format(path, options), stem(path))]
    found = list(_walk(path, options, notes, set()))
    if not found:
        skipped = "".join(f" {Path(note.path).name}: {note.message}" for note in list(notes)[:3])
        raise InputError(f"The folder holds no labelled file in a known format.{skipped}", path)
    relative = [file.relative_to(path) for file, _ in found]
    _refuse_copies(relative, path)
    names = [
        at.parts if file.is_dir() else (*at.parent.parts, at.name)
        for at, (file, _) in zip(relative, found, strict=True)
    ]
    are_folders = [file.is_dir() for file, _ in found]
    places = place(names, are_folders, path.resolve().name, options.file_is_document)
    parts = [
        PlacedFile(file, options, format, "/".join((*at.parent.parts, stem(at))), *where)
        for at, (file, format), where in zip(relative, found, places, strict=True)
    ]
    with_splits = {part.domain for part in parts if part.split}
    for part in parts:
        if part.split is None and part.domain in with_splits:
            message = "Its name gives no split, unlike other files of its domain. Is it a copy?"
            notes.add("no-split", message, part.path)
    return sorted(parts, key=lambda part: (part.domain, (*SPLITS, None).index(part.split)))


def place(
    paths: Sequence[Sequence[str]],
    are_folders: Sequence[bool],
    root: str,
    file_is_document: bool = False,
) -> list[tuple[str, str | None]]:
    """The domain and split of each path below the folder named `root`."""
    folders = [p if whole else p[:-1] for p, whole in zip(paths, are_folders, strict=True)]
    files = [
        ("", None) if whole else name_and_split(p[-1])
        for p, whole in zip(paths, are_folders, strict=True)
    ]
    if file_is_document:
        # A document's name is no domain, and a word in it gives a split only if all have one.
        all_split = all(split for _, split in files)
        files = [("", split if all_split else None) for _, split in files]
    outer = [next(filter(None, map(split_named, names)), None) for names in folders]
    groups = [[original(name) for name in names if not split_named(name)] for names in folders]
    # A folder that only wraps the domains' folders, such as data/, names none of them.
    while all(len(names) > 1 and names[0] == groups[0][0] for names in groups):
        groups = [names[1:] for names in groups]
    # In <split>/<name> the name is a domain if it recurs, and a document if it does not.
    loose = [
        (name, split)
        for (name, _), split, g in zip(files, outer, groups, strict=True)
        if split and not g
    ]
    documents = len({split for _, split in loose}) > 1 and len(dict(loose)) == len(set(loose))
    return [
        (names[0] if names else (root if split and documents else name or root), split or ending)
        for names, split, (name, ending) in zip(groups, outer, files, strict=True)
    ]


def is_aside(name: str) -> bool:
    """Whether a file or folder is hidden, a backup, or about the corpus rather than part of it."""
    return _ASIDE.match(name) is not None


def stem(path: Path) -> str:
    """A file's name without its endings, unless they name a split as in `eng.testa`."""
    name = Path(re.sub(r"(?i)\.gz$", "", path.name))
    while re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]*", name.suffix) and not split_named(name.suffix[1:]):
        name = name.with_suffix("")
        if name.suffix.lower() not in _DATA_SUFFIXES:
            break
    return "stdin" if name.name == "-" else name.name


def name_and_split(file_name: str) -> tuple[str, str | None]:
    name = stem(Path(file_name))
    if split := split_named(name):
        return "", split
    for edge in _EDGE_WORDS:
        if (word := edge.search(name)) and (split := split_named(word[0])):
            # What follows a last word is a shard's number, as in train-00000-of-00002.
            rest = name[: word.start()] or re.sub(r"^[\W\d_]+(of[\W\d_]+)?", "", name[word.end() :])
            return rest.rstrip("._- "), split
    return name, None


def _walk(
    folder: Path, options: ReadOptions, notes: Notes, seen: set[Path]
) -> Iterator[tuple[Path, str | None]]:
    if folder.resolve() in seen:
        notes.add("left-out", "A link to a folder that is read already was left out.", folder)
        return
    seen.add(folder.resolve())
    candidates = (name for name in OWN_FILES if options.format in (None, name))
    whole = next((name for name in candidates if OWN_FILES[name].recognises(folder)), None)
    if whole:
        yield folder, whole
    if whole not in (None, "brat"):
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted((Path(entry) for entry in listing), key=_natural)
    except OSError as error:
        raise InputError(f"Cannot list the folder: {error.strerror}.", folder) from None
    for entry in entries:
        if is_aside(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(entry, options, notes, seen)
        elif not whole:
            yield from _data_file(entry, options, notes)


def _data_file(file: Path, options: ReadOptions, notes: Notes) -> Iterator[tuple[Path, str | None]]:
    meant = suffix(file) in _DATA_SUFFIXES or name_and_split(file.name)[1] is not None
    reason = "It is in no known format"
    try:
        if suffix(file) not in _OTHER_SUFFIXES and (file.is_file() or not file.exists()):
            format = detect_format(file, options)
            if format or meant:
                yield file, format
                return
    except InputError as error:
        if meant:
            raise
        reason = error.problem.partition(". ")[0]
    notes.add("left-out", f"{reason}, so it was left out.", file)


def _natural(path: Path) -> tuple[str, str]:
    """Puts part2 before part10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name), path.name


def _refuse_copies(files: Sequence[Path], root: Path) -> None:
    first: dict[Path, Path] = {}
    for file in (file for file in files if not (root / file).is_dir()):
        other = first.setdefault(file.with_name(stem(file)), file)
        if other != file and {suffix(file), suffix(other)} <= {*_DATA_SUFFIXES, ".txt", ".json"}:
            raise InputError(
                f"{other} and {file} look like the same documents twice. "
                "Move or rename one of them, or list the files in a TOML manifest.",
                root,
            )
