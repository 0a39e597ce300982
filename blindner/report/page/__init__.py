"""The HTML page. Each module answers one of its questions, and the templates only lay that out."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import jinja2

from ...io.reading import collector_paused
from ...runs.run import Run
from ..layout import printable
from ..setups import setups_of
from ..sheet import Sheet
from .changed import changed_sentences
from .difficulty import difficulty
from .forest import forests
from .learnt import curves, topic_models
from .mistakes import mistakes
from .origins import origins
from .plots import COLOURS


@collector_paused()
def page_html(run: Run, sheet: Sheet) -> str:
    run, setups = replace(run, tagged=cache(run.tagged)), setups_of(run.results)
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
    return templates.get_template("page.html").render(
        sheet=sheet,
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
