"""The HTML page. Each module answers one of its questions, and the templates only lay that out."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import jinja2

from ...io.reading import collector_paused
from ...runs.run import Run
from ..figures.style import COLOURS
from ..layout import printable
from ..setups import setups_of
from ..sheet import Sheet
from .changed import changed_sentences
from .difficulty import difficulty
from .forest import forests
from .learnt import curves, topic_models
from .mistakes import mistakes
from .origins import origins
from .plots import picture_plot

# The page has forest plots of its own making.
_PICTURES = ("matrix", "curve", "curve-by-domain")


def _template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("blindner.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["colours"] = COLOURS
    return templates.get_template(name)


def fragment_html(sheet: Sheet) -> str:
    """The tables and the first figure, with a style that touches nothing around them."""
    pictures = list(map(picture_plot, sheet.pictures[:1]))
    return _template("fragment.html").render(sheet=sheet, pictures=pictures)


@collector_paused()
def page_html(run: Run, sheet: Sheet) -> str:
    run, setups = replace(run, tagged=cache(run.tagged)), setups_of(run.results)
    return _template("page.html").render(
        sheet=sheet,
        pictures=[picture_plot(p) for p in sheet.pictures if p.name in _PICTURES],
        results=run.results,
        forests=[forest for setup in setups for forest in forests(setup)],
        difficulty=difficulty(run, setups),
        mistakes=[panel for setup in setups for panel in mistakes(run, setup)],
        changed=changed_sentences(run, setups),
        topics=topic_models(run, setups),
        curves=curves(run.results),
        origins=origins(run),
    )


def _visible(value: object) -> object:
    """Markup, which is a subclass, is the templates' own."""
    return printable(value) if type(value) is str else value
