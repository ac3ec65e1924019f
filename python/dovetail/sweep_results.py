"""Tables, paired comparisons and plots of a sweep's cases."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._core import InputError, amount_in, estimate_mean
from ._plugins import PythonPolicy, Registration
from .results import Result

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_GUARD = r"^'(?=[=+@-])"
_PARTS = ("workload", "machine", "policy")
_UNITS = {"_us": " (µs)", "_bytes": " (bytes)", "_per_s": " (1/s)"}


def _label_of(column: str) -> str:
    for ending, unit in _UNITS.items():
        if column.endswith(ending):
            column = column.removesuffix(ending) + unit
    owner, _, name = column.rpartition(".")
    words = name.replace("_", " ")
    if owner and owner.partition(".")[0] not in _PARTS:  # A class of tasks.
        return f"{owner}: {words}"
    return words[0].upper() + words[1:]


def _as_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _mean_and_margin(values: Iterable[float]) -> tuple[float, float]:
    mean, margin = estimate_mean(list(values))
    return mean, math.nan if margin is None else margin


class SweepResults(Result):
    """`cases` has a row for each case, and `summary` the means over the seeds, as results.csv and summary.csv do."""

    def __init__(self, figures: dict[str, Any], folder: Path) -> None:
        import pandas

        super().__init__(figures)
        as_text = {"workload": str, "machine": str, "policy": str, "message": str}
        self.cases, self.summary = (
            pandas.read_csv(folder / name, dtype=as_text, keep_default_na=False, na_values=[""])
            for name in ("results.csv", "summary.csv"))
        # The files guard a class such as "-x" against spreadsheets with an apostrophe.
        self.cases.columns = self.cases.columns.str.replace(_GUARD, "", regex=True)
        self.summary["figure"] = self.summary.figure.str.replace(_GUARD, "", regex=True)

    def _repr_html_(self) -> str:
        return str(self.table().to_html())

    def _check(self, column: str) -> None:
        if column not in self.cases:
            raise InputError(f"there is no column {column!r}; there are {', '.join(self.cases.columns)}")

    def _names(self, part: str, but_for: str | None = None) -> pandas.Series:
        """Each case's workload, machine or policy, with those of its parameters that vary."""
        import pandas

        cases = self.cases
        naming = itertools.takewhile(lambda column: column != "seed", cases.columns)  # The figures come after it.
        parameters = [each for each in naming if each.startswith(part + ".") and each != but_for]
        varies = cases.groupby(part)[parameters].nunique(dropna=False) > 1

        def name_of(row: pandas.Series) -> str:
            given = [(each.partition(".")[2], row[each]) for each in parameters
                     if varies.at[row[part], each] and pandas.notna(row[each])]
            values = [f"{key}={_as_text(value)}" for key, value in given]
            return f"{row[part]}:{','.join(values)}" if values else str(row[part])

        return cases.apply(name_of, axis=1)

    def _named(self, figure: str, but_for: str | None = None) -> pandas.DataFrame:
        self._check(figure)
        names = {part: self._names(part, but_for) for part in _PARTS}
        return self.cases.assign(**names, value=self.cases[figure].where(self.cases.status == "ok"))

    def _policy_called(self, spec: str) -> str:
        """Its name in the tables, which leaves out the parameters that do not vary."""
        names = self._names("policy")
        base, _, parameters = spec.partition(":")
        fits = self.cases.policy == base
        for key, _, value in (each.partition("=") for each in parameters.split(",") if each):
            column = self.cases.get(f"policy.{key}")
            fits &= column is not None and column.map(_as_text) == value
        if names[fits].nunique() != 1:
            raise InputError(f"{spec!r} is not one of the policies {', '.join(names.unique())}")
        return str(names[fits].iloc[0])

    def table(self, figure: str = "makespan_us") -> pandas.DataFrame:
        """The mean of a figure over the seeds, with a column for each policy. It is NaN where a seed has no result."""
        groups = self._named(figure).groupby(["workload", "machine", "policy"], sort=False).value
        return groups.agg(lambda values: values.mean(skipna=False)).unstack("policy")

    def paired(self, baseline: str | PythonPolicy, figure: str = "makespan_us") -> pandas.DataFrame:
        """Sets each policy against the baseline, on the cases that both have with the same workload, machine and seed.

        `ratio` is the geometric mean of the policy's figure over the baseline's, and `difference` the mean of the
        policy's less the baseline's. Each has Student's 95% interval. `lower`, `equal` and `higher` count the `pairs`.
        Where the seed changes neither figure, all seeds make one pair.
        """
        import pandas

        wide = self._named(figure).set_index(["workload", "machine", "seed", "policy"]).value.unstack("policy")
        baseline = self._policy_called(baseline if isinstance(baseline, str) else Registration(baseline).name)
        rows = {}
        for policy in wide.columns.drop(baseline):
            pairs = wide[[policy, baseline]].dropna()
            varies = (pairs.groupby(level=[0, 1]).transform("nunique") > 1).any(axis=1)
            pairs = pairs[varies | ~pairs.index.droplevel("seed").duplicated()]
            own, other = pairs[policy], pairs[baseline]
            has_ratios = len(pairs) > 0 and (pairs > 0).all(axis=None)
            log_mean, log_margin = _mean_and_margin(map(math.log, own / other)) if has_ratios else (math.nan, math.nan)
            mean, margin = _mean_and_margin(own - other) if len(pairs) > 0 else (math.nan, math.nan)
            rows[policy] = {
                "pairs": len(pairs), "ratio": math.exp(log_mean),
                "ratio_low_95": math.exp(log_mean - log_margin), "ratio_high_95": math.exp(log_mean + log_margin),
                "difference": mean, "difference_low_95": mean - margin, "difference_high_95": mean + margin,
                "lower": (own < other).sum(), "equal": (own == other).sum(), "higher": (own > other).sum(),
            }
        return pandas.DataFrame.from_dict(rows, orient="index").rename_axis("policy")

    def plot(self, x: str, figure: str = "makespan_us", axes: Axes | None = None) -> Axes:
        """Draws a figure's mean and 95% interval against a column such as "workload.tasks". It needs matplotlib.

        There is a line for each policy, and for each workload and machine if those differ in more than `x`.
        """
        import matplotlib.pyplot

        self._check(x)
        cases = self._named(figure, but_for=x).dropna(subset=[x])
        parts = [each for each in ("policy", "workload", "machine") if each != x and cases[each].nunique() > 1]
        cases["line"] = cases[parts or ["policy"]].agg(", ".join, axis=1) if x != "policy" or parts else ""
        axes = axes or matplotlib.pyplot.subplots(layout="constrained")[1]
        amounts = {each: amount_in(each) if isinstance(each, str) else each for each in cases[x].unique()}
        is_number = None not in amounts.values()
        if is_number and cases[x].dtype.kind not in "ifb":  # Such as "4 GB" and "512 MiB".
            axes.set_xticks(list(amounts.values()), list(amounts))
            cases[x] = cases[x].map(amounts)
        for (name, line), marker in zip(cases.groupby("line", sort=False), itertools.cycle("os^Dv<>PX")):
            points = {at: _mean_and_margin(values) for at, values in line.groupby(x, sort=is_number).value}
            means, margins = zip(*points.values())
            errors = None if all(map(math.isnan, margins)) else [0 if math.isnan(each) else each for each in margins]
            axes.errorbar(list(points), means, yerr=errors, label=name, marker=marker, capsize=3)
        axes.set(xlabel=_label_of(x), ylabel=_label_of(figure))
        axes.set_ylim(bottom=0)
        axes.legend()
        return axes
