"""The little of SGML and XML that corpora use. Nothing is loaded, and no entity is defined."""

from __future__ import annotations

import html
import re
from html.entities import html5
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..errors import InputError

TAG = re.compile(r"<[^<>]*+>")
ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")

# The attribute under which `parse_xml` records an element's line; no XML name can equal it.
LINE = " line"


def unescape(text: str) -> str:
    """`text` with `&lt;` and the like undone. Without its semicolon, `&copy` stays as it is."""
    return ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    known = entity[0][1] == "#" or entity[0][1:] in html5
    return html.unescape(entity[0]) if known else entity[0]


def parse_xml(text: str, path: object) -> Element:
    """The root of the XML in `text`. A DTD that it names is never opened."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_NEVER)
    parser.specified_attributes = True

    def start(name: str, attributes: dict[str, str]) -> None:
        builder.start(name, {**attributes, LINE: str(parser.CurrentLineNumber)})

    def refuse(name: str, *_: object) -> NoReturn:
        raise InputError(
            f"The XML entity {name[:60]!r} is not expanded. Write its text in its place.",
            str(path),
            parser.CurrentLineNumber,
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse
    parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(text.encode(errors="replace").decode(), True)
    except expat.ExpatError as error:
        raise InputError(
            f"This is not well-formed XML: {expat.ErrorString(error.code)}. Restore the file.",
            str(path),
            error.lineno,
        ) from None
    return builder.close()
