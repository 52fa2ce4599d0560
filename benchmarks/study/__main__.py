"""Reproduce the simulation study of Bauer and Kohler (2019): Tables 1 to 4 and Figure 3.

Usage: python -m benchmarks.study [--repetitions 50] [--methods NAME ...] [--out FOLDER]

Each finished fit is appended to FOLDER/fits.jsonl, so the command resumes where it stopped.
It then writes FOLDER/tables.md and FOLDER/convergence.png from all the fits that are there.
"""

import argparse
import json
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from ogive import datasets

from .methods import METHODS
from .published import CONVERGENCE_NOISE, CONVERGENCE_ROWS, SETTINGS

KEY = "part", "problem", "noise", "rows", "repetition", "method"


def trial(part, problem, noise, rows, repetition, method):
    """One fit. Every method gets the same sample and the same test points."""
    number = list(datasets.PROBLEMS).index(problem)
    rng = np.random.default_rng([part == "figure", number, round(100 * noise), rows, repetition])
    with warnings.catch_warnings(action="ignore"):
        model = METHODS[method](*datasets.simulate(problem, rows, noise, rng), repetition)
    record = dict(zip(KEY, (part, problem, noise, rows, repetition, method), strict=True))
    X, truth = datasets.simulate(problem, datasets.N_TEST, 0, rng)
    record["error"] = float(np.mean((model.predict(X) - truth) ** 2))
    return record | getattr(model, "architecture_", {})


def read(path):
    """The finished fits. A line that an interruption cut short is done again."""
    records = []
    for line in path.read_text().splitlines():
        with suppress(json.JSONDecodeError):
            records.append(json.loads(line))
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repetitions", type=int, default=50, help="for the tables")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--out", type=Path, default=Path("build/study"))
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()

    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / "fits.jsonl"
    path.touch()
    samples = [("figure", "m1", CONVERGENCE_NOISE, rows, 0) for rows in CONVERGENCE_ROWS] + [
        ("tables", problem, *setting, repetition)
        for repetition in range(args.repetitions)
        for problem in datasets.PROBLEMS
        for setting in SETTINGS
    ]
    done = {tuple(record[name] for name in KEY) for record in read(path)}
    todo = [(*s, method) for s in samples for method in args.methods if (*s, method) not in done]
    records = Parallel(args.jobs, return_as="generator_unordered")(delayed(trial)(*t) for t in todo)
    with path.open("a") as file:
        for record in tqdm(records, total=len(todo), unit="fit"):
            print("\n" + json.dumps(record), end="", file=file, flush=True)

    from .report import write

    write(read(path), args.out)


if __name__ == "__main__":
    main()
