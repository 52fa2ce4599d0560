"""
From a messy table to a report
==============================

This log is as a spreadsheet might save it: with a title, semicolons, decimal commas, missing values
and a logger's error code. The command reads it as it is, and writes report.html in the current
folder.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ogive

runs = pd.DataFrame(ogive.datasets.make_pump())
runs.insert(0, "run", [f"R{k:03}" for k in range(len(runs))])
runs["seal"] = np.random.default_rng(1).choice(["lip", "gland", "mechanical"], len(runs))
runs.loc[runs["seal"] == "gland", "efficiency"] -= 3
runs.loc[::25, "viscosity"] = np.nan  # not measured
runs.loc[40, "efficiency"] = -9999  # the logger failed

table = runs.round(2).to_csv(sep=";", decimal=",", index=False, na_rep="n/a")
Path("log.csv").write_text("Pump rig, spring campaign\n\n" + table, encoding="utf-8-sig")

command = ["report", "log.csv", "--target", "Efficiency", "--output", "report.html", "--json"]
result = json.loads(subprocess.check_output([sys.executable, "-m", "ogive", *command]))
found = result["targets"]["efficiency"]
print(*result["notes"], sep="\n")
print("lines left out:", found["outlier_lines"])
print("verdict:", found["verdict"]["headline"])
print(*found["verdict"]["reasons"], sep="\n")

# %%
# The JSON has the report's figures, for a script of your own.
relevance = pd.Series(found["relevance"]).sort_values()
relevance.plot.barh(xlabel="relevance", figsize=(5, 3)).figure.tight_layout()
