"""A system beside itself with one feature group less, or one more."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import BlindnerError, unknown_name
from ..features.groups import GROUPS
from ..settings.access import catalogue, value_of
from ..systems.recipes import RECIPES, Recipe
from .study import Study

#: The NER-LDA product can be dropped and added as if it were a group.
PRODUCT = "ner-lda"
#: So can a network's switches: each with its setting, and the value that turns it on.
SWITCHES = {
    "private-linear": ("neural.private_linear", True),
    "private-crf": ("neural.private_crf", True),
    "domain-task": ("neural.domain_task", "auxiliary"),
}


def variants(
    study: Study, system: str, drop: Sequence[str] | None, add: Sequence[str]
) -> dict[str, Recipe]:
    """With neither `drop` nor `add`, each group that the system uses is dropped in turn."""
    base = study.recipe(system)
    if "features.groups" in base.grid:
        raise BlindnerError("An ablation sets features.groups itself, so that cannot be a grid.")
    present, absent = _groups(study, base) if base.reads("features.groups") else _switches(base)
    if drop is None:
        drop = [] if add else [name for name in present if not _has_no_input(study, base, name)]
    if not (drop or add):
        raise BlindnerError(f"{system} has nothing to drop. Try `add=` with: {', '.join(absent)}.")
    for names, valid, verb in ((drop, present, "drop from"), (add, absent, "add to")):
        for name in names:
            if name not in valid:
                raise unknown_name(f"group to {verb} {system}", name, valid)
    return {
        system: base,
        **{f"without-{name}": _changed(base, "-", name) for name in drop},
        **{f"with-{name}": _changed(base, "+", name) for name in add},
    }


def _groups(study: Study, base: Recipe) -> tuple[list[str], list[str]]:
    present = list(base.settings.features.groups)
    if base.settings.joint.product != "none":
        present.append(PRODUCT)
    return present, [n for n in (*GROUPS, *study.resources.groups, PRODUCT) if n not in present]


def _switches(base: Recipe) -> tuple[list[str], list[str]]:
    if base.settings.neural.schedule == "per-domain":
        raise BlindnerError("A network for each domain has no switch to drop or add.")
    present = [
        name
        for name, (setting, _) in SWITCHES.items()
        if value_of(base.settings, setting) != catalogue()[setting].default
    ]
    return present, [name for name in SWITCHES if name not in present]


def _changed(base: Recipe, sign: str, name: str) -> Recipe:
    if not base.reads("features.groups"):
        setting, on = SWITCHES[name]
        return base.adjusted({setting: on if sign == "+" else catalogue()[setting].default})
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
