"""A system beside itself with one feature group less, or one more."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import BlindnerError, unknown_name
from ..features.groups import GROUPS
from ..systems.recipes import RECIPES, Recipe
from .study import Study

#: The NER-LDA product can be dropped and added as if it were a group.
PRODUCT = "ner-lda"


def variants(
    study: Study, system: str, drop: Sequence[str] | None, add: Sequence[str]
) -> dict[str, Recipe]:
    """With neither `drop` nor `add`, each group that the system uses is dropped in turn."""
    base = study.recipe(system)
    if "features.groups" in base.grid:
        raise BlindnerError("An ablation sets features.groups itself, so that cannot be a grid.")
    has_product = base.settings.joint.product != "none"
    present = [*base.settings.features.groups, *[PRODUCT] * has_product]
    if drop is None:
        drop = [] if add else [name for name in present if not _has_no_input(study, base, name)]
    absent = [name for name in (*GROUPS, *study.resources.groups, PRODUCT) if name not in present]
    for names, valid, verb in ((drop, present, "drop from"), (add, absent, "add to")):
        for name in names:
            if name not in valid:
                raise unknown_name(f"group to {verb} {system}", name, valid)
    return {
        system: base,
        **{f"without-{name}": _changed(base, "-", name) for name in drop},
        **{f"with-{name}": _changed(base, "+", name) for name in add},
    }


def _changed(base: Recipe, sign: str, name: str) -> Recipe:
    if name != PRODUCT:
        return base.adjusted({"features.groups": [sign + name]})
    if sign == "-":
        return base.adjusted({"joint.product": "none"})
    return base.adjusted({"joint.product": "corrected"}, {**RECIPES["joint"].grid, **base.grid})


def _has_no_input(study: Study, base: Recipe, group: str) -> bool:
    column = {"pos": "pos", "clusters": "cluster"}.get(group)
    if column is None or (group == "clusters" and base.settings.features.cluster_file):
        return False
    return not any(column in s.columns for d in study.corpus.documents for s in d.sentences)
