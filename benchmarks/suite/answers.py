import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ogive
from benchmarks.downstream import build_example
from ogive._cli import main


class InFolder:
    def setup(self):
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name)

    def teardown(self):
        self.temporary.cleanup()


class Answers(InFolder):
    def setup(self):
        super().setup()
        self.frame = pd.DataFrame(ogive.datasets.make_pump())
        self.model = (
            ogive.HierarchicalRegressor().fit(self.frame.iloc[:, :-1], self.frame.efficiency).model_
        )
        self.X = np.tile(self.model.encode(self.frame), (20, 1))
        self.row = self.X[:1]
        self.model.predict(self.row)

    def time_one_row(self):
        self.model.predict(self.row)

    def time_batch(self):
        self.model.predict(self.X)

    def time_frame(self):
        self.model.predict(self.frame)

    def time_interval(self):
        self.model.predict_interval(self.X)

    def time_std_of_one_row(self):
        self.model.predict(self.row, return_std=True)

    def time_covariance(self):
        self.model.predict(self.X[:1000], return_cov=True)

    def time_posterior_draws(self):
        self.model.sample_y(self.X[:1000], 100)

    def time_gradient(self):
        self.model.gradient(self.X)

    def time_sobol_and_optimum(self):
        self.model.sobol_indices()
        self.model.optimum()

    def time_save_and_load(self):
        ogive.save(self.model, self.folder / "m")
        ogive.load(self.folder / "m").predict(self.row)

    def time_exports(self):
        ogive.export_c(self.model, self.folder / "m.c")
        ogive.export_onnx(self.model, self.folder / "m.onnx")

    def track_saved_bytes(self):
        return len(ogive.dumps(self.model))


class Embedded(InFolder):
    def setup(self):
        super().setup()
        self.network, self.X = (
            build_example(self.folder).Calibration(ogive.Network(7)),
            np.ones((1000, 7)),
        )

    def time_a_thousand_single_rows_through_the_c_api(self):
        self.network.stream(self.X)


class Command(InFolder):
    def time_report(self):
        pd.DataFrame(ogive.datasets.make_pump()).to_csv(table := self.folder / "t.csv", index=False)
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(["report", str(table), "--target", "efficiency"]) == 0


class PredictCommand(InFolder):
    params = "csv", "xlsx"
    param_names = ("ending",)

    def setup(self, ending):
        super().setup()
        frame = pd.DataFrame(ogive.datasets.make_pump())
        model = ogive.HierarchicalRegressor("fast").fit(frame.iloc[:, :-1], frame.efficiency)
        ogive.save(model, self.folder / "m.ogive")
        rows = frame.sample(20_000 if ending == "csv" else 2000, replace=True, random_state=0)
        write = rows.to_csv if ending == "csv" else rows.to_excel
        write(self.folder / f"in.{ending}", index=False)

    def teardown(self, ending):
        super().teardown()

    def time_predict(self, ending):
        model, table, output = (
            str(self.folder / n) for n in ("m.ogive", f"in.{ending}", f"out.{ending}")
        )
        assert main(["predict", model, table, "--output", output]) == 0


def timeraw_start_of_predict():
    return "import ogive._cli.predict"


def timeraw_import():
    return "import ogive"
