"""The command's report, apart from the fit."""

import contextlib
import io

import pandas as pd

import ogive
from ogive._cli import main

from .answers import InFolder


class Report(InFolder):
    def setup(self):
        super().setup()
        frame = pd.DataFrame(ogive.datasets.make_pump())
        frame.to_csv(self.folder / "t.csv", index=False)
        model = ogive.HierarchicalRegressor("fast").fit(frame.iloc[:, :-1], frame.efficiency)
        ogive.save(model, self.folder / "m.ogive")

    def time_report_on_a_saved_model(self):
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(["report", str(self.folder / "m.ogive"), str(self.folder / "t.csv")]) == 0
