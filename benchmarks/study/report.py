"""The study's tables and figure, beside the published ones."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from scipy.stats import gmean, iqr

from ogive.datasets import PROBLEMS, constant_error

from . import published
from .methods import METHODS

HEADS = [f"{noise:.0%}, {rows} rows" for noise, rows in published.SETTINGS]


def markdown(title, heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def cells(fits, problem, method):
    """One frame of fits for each setting."""
    own = fits[(fits.problem == problem) & (fits.method == method)]
    return [own[(own.noise == noise) & (own.rows == rows)] for noise, rows in published.SETTINGS]


def error_tables(fits):
    methods = [method for method in METHODS if method in set(fits.method)]
    tables, ratios = [], {method: [] for method in methods}
    for problem in PROBLEMS:
        scales = [constant_error(problem, rows, noise) for noise, rows in published.SETTINGS]
        pairs = zip(scales, published.CONSTANT[problem], strict=True)
        rows = [["constant, unscaled", *(f"{own:.2f} / {theirs}" for own, theirs in pairs)]]
        for method in methods:
            errors = [
                c.error / s for c, s in zip(cells(fits, problem, method), scales, strict=True)
            ]
            texts = [f"{np.median(e):.4f} ({iqr(e):.4f})" for e in errors]
            for i, theirs in enumerate(published.MEDIANS[problem].get(method, ())):
                texts[i] += f" / {theirs:.4f}"
                ratios[method].append(np.median(errors[i]) / theirs)
            rows.append([method, *texts])
        title = f"Table {1 + (problem > 'm3')}: {problem}"
        tables.append(markdown(title, ["median (IQR) / published", *HEADS], rows))
    counts = fits.groupby(["method", "problem", "noise", "rows"]).size().groupby("method").min()
    overview = [
        [
            m,
            str(counts[m]),
            *(f"{gmean(r):.2f}" for r in [ratios[m], *np.reshape(ratios[m], (6, -1))]),
        ]
        if ratios[m]
        else [m, str(counts[m]), *[""] * 7]
        for m in methods
    ]
    title = "Reproduced over published medians, in geometric mean"
    return [markdown(title, ["method", "repetitions", "all", *PROBLEMS], overview), *tables]


def units_table(fits):
    def row(problem):
        pairs = zip(cells(fits, problem, "neural-x"), published.UNITS[problem], strict=True)
        return [problem, *(f"{cell.n_units.mean():.2f} / {theirs:.2f}" for cell, theirs in pairs)]

    return markdown("Table 3: units chosen", ["mean / published", *HEADS], map(row, PROBLEMS))


def convergence(fits, path):
    figure, rows = Figure((8, 4.6), layout="constrained"), []
    axes = figure.subplots()
    for method in (method for method in METHODS if method in set(fits.method)):
        own = fits[fits.method == method].sort_values("rows")
        slope, intercept = np.polyfit(np.log(own.rows), np.log(own.error), 1)
        style = {"color": "black", "linewidth": 2.5} if method == "ogive" else {}
        label = f"{method}: {slope:.2f}"
        (line,) = axes.loglog(own.rows, np.exp(intercept) * own.rows**slope, label=label, **style)
        axes.plot(own.rows, own.error, ".", color=line.get_color(), alpha=0.6)
        theirs = [f" / {value:.2f}" for value in published.LINES.get(method, ())] or ["", ""]
        rows.append([method, f"{intercept:.2f}{theirs[0]}", f"{slope:.2f}{theirs[1]}"])
    ticks = [100, 200, 300, 400, 560]
    axes.set(xlabel="rows", ylabel="squared error on m1", xticks=ticks, xticklabels=ticks)
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(title="slope", loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)
    return markdown(
        "Table 4: the lines of Figure 3", ["reproduced / published", "intercept", "slope"], rows
    )


def write(records, folder):
    fits = pd.DataFrame(records)
    tables = fits[fits.part == "tables"]
    parts = error_tables(tables) + ([units_table(tables)] if "n_units" in fits else [])
    parts.append(convergence(fits[fits.part == "figure"], folder / "convergence.png"))
    (folder / "tables.md").write_text("\n".join(parts))
    print(parts[0])
