"""What a fit found, in plain sentences."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from steadfit.core.status import Status
from steadfit.fitting.inference.sample import Gap
from steadfit.fitting.inference.sandwich import Inference
from steadfit.results.model import Model
from steadfit.results.names import level_name
from steadfit.results.plan import Plan
from steadfit.results.survey import Survey
from steadfit.results.text import counted, listed, number, percent, quoted

FEW_CLUSTERS = 20  # below this, intervals are wide and rest on an approximation
FEW_DF = 2.15  # degrees of freedom below which a 95% interval reaches four standard errors to each side
MOVED = 2.0  # standard errors by which least squares must differ to be said to disagree
ROUNDING = 1e-10  # of the largest coefficient: what an exact fit may differ by


def findings(
    model: Model, plan: Plan, found: Survey, inference: Inference, gap: Gap | None, status: Status
) -> Iterator[str]:
    facts, response = model.facts, quoted(model.facts.response)
    if facts.estimand == "mean":
        yield (
            f"The coefficients describe the mean of {response} over the sound rows: their least-squares fit, "
            "drawn toward the typical fit where the two differ only by noise."
        )
    else:
        yield f"The coefficients describe the typical {response}: the line that most rows follow."
    if status is not Status.CONVERGED:
        yield status.fact
    if facts.n_dropped:
        yield dropped(found)
    if facts.n_outliers:
        yield (
            f"{facts.n_outliers:,} of {counted(facts.n_rows)} ({percent(facts.n_outliers / facts.n_rows)}) "
            + (
                "was set aside as an outlier. It holds"
                if facts.n_outliers == 1
                else "were set aside as outliers. They hold"
            )
            + f" {percent(inference.outlier_share)} of the total size of {response}."
        )
    else:
        yield "No row was set aside as an outlier."
    yield from _least_squares(model)
    if gap is not None:
        yield _disagreement(gap, facts.estimand)
    yield from _fragile(model)
    yield from _structure(model, plan, found, inference)


def dropped(found: Survey) -> str:
    n = found.n_read - found.n_usable
    return f"{n:,} of {counted(found.n_read)} {'was' if n == 1 else 'were'} dropped: {found.causes}."


def _least_squares(model: Model) -> Iterator[str]:
    if not np.isfinite(model.least_squares).all():
        yield "Plain least squares on all rows overflows."
        return
    if not np.isfinite(error := model.error).all():
        yield "No row is left to spare for standard errors or intervals. Add rows, or drop terms."
        return
    gap = np.abs(model.least_squares - model.coef)
    gap[gap <= MOVED * error + ROUNDING * np.abs(model.coef).max()] = 0
    moved = gap / np.maximum(error, ROUNDING * gap.max() or 1.0)
    if not moved.any():
        yield "Plain least squares on all rows agrees, to within two standard errors on every coefficient."
        return
    first = int(model.design.intercept and moved[1:].any())  # a slope says more than the intercept
    j = first + int(np.argmax(moved[first:]))
    yield (
        f"Plain least squares on all rows would differ by more than two standard errors on "
        f"{np.count_nonzero(moved):,} of {counted(len(moved), 'coefficient')}. It would put "
        f"{quoted(model.names[j])} at {number(model.least_squares[j])} instead of {number(model.coef[j])}."
    )


def _disagreement(gap: Gap, estimand: str) -> str:
    if abs(gap.average) > gap.size / 2:
        side, tail = ("above", "high") if gap.average > 0 else ("below", "low")
        how = f"the mean lies {number(abs(gap.average))} {side} the typical value on average"
        cause = f"a long tail of {tail} values, or a group of rows that follows another model"
    else:
        how = f"their slopes differ, and their predictions by about {number(gap.size)}"
        cause = "a missing term, or a group of rows that follows another model"
    advice = (
        "Keep the mean for totals; fit the typical estimand to describe the majority."
        if estimand == "mean"
        else "These predictions will not add up to the total; fit the mean estimand for that."
    )
    return f"The mean and the typical fit disagree beyond noise: {how}. That suggests {cause}. {advice}"


def _fragile(model: Model) -> Iterator[str]:
    """Why an interval is several times wider than its standard error suggests."""
    if names := [quoted(name) for name in model.names[(model.df < FEW_DF) & (model.error > 0)]]:
        effect = (
            f"decide {listed(names)}, so the 95% interval reaches over four standard errors to each side."
        )
        if model.facts.n_clusters:
            yield f"Very few clusters {effect}"
        else:
            yield f"Very few rows {effect} Look for a rare level, or for a far input that was kept."


def _structure(model: Model, plan: Plan, found: Survey, inference: Inference) -> Iterator[str]:
    design = model.design
    aliased = model.aliased + [v.name for v in design.variables if v.categorical and not v.coding.suffixes]
    if aliased:
        names = listed(map(quoted, aliased))
        yield f"Left out as aliased (constant, or a combination of earlier terms): {names}."
    contrasted = [design.variables[v] for v in sorted({v for *_, b in design.layout for v, r in b if r})]
    baselines = [
        f"{quoted(variable.levels[variable.coding.baseline])} for {quoted(variable.name)}"
        for variable in contrasted
        if variable.coding.matrix is None
    ]
    if baselines:
        yield f"Each level is compared with a baseline: {listed(baselines)}."
    single = [
        f"{quoted(level_name(level))} of {quoted(variable.name)}"
        for variable, counts in zip(design.variables, found.levels, strict=True)
        for level, count in counts.items()
        if count == 1
    ]
    if single:
        yield (
            f"{counted(len(single), 'level')} {'has' if len(single) == 1 else 'have'} only one row: "
            f"{listed(single)}. Such a row fits itself, so it can hide an outlier."
        )
    elif 0 < inference.n_alone < model.facts.n_rows:
        yield (
            f"The fit passes through {counted(inference.n_alone)} whatever the response, as no other row "
            "shares the same levels or inputs. Such a row can hide an outlier."
        )
    for variable in design.variables:
        if variable.origin is not None:
            yield f"{quoted(variable.name)} is a time trend, in days from {variable.origin}."
    if inference.n_clusters is not None:
        few = " With so few, they are rough." * (inference.n_clusters < FEW_CLUSTERS)
        yield f"Standard errors allow for {inference.n_clusters:,} clusters in {quoted(plan.cluster)}.{few}"
