import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from reference import curves, estimators, messy

import ogive
from ogive import plots

matplotlib.use("Agg")
COLUMNS, y = messy()
FRAME = pd.DataFrame(COLUMNS).rename(columns={"a": r"$\broken{$"})


@pytest.fixture(scope="module", params=estimators(), ids=repr)
def model(request):
    return request.param.fit(FRAME, y)


@pytest.fixture(autouse=True)
def render():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_predictions_and_residuals(model):
    points = [
        display.from_estimator(model, FRAME, y).ax_.collections[0].get_offsets()
        for display in (plots.PredictionDisplay, plots.ResidualDisplay)
    ]
    np.testing.assert_allclose(np.sort(points[0][:, 1]), np.sort(model.predict(FRAME)))
    np.testing.assert_allclose(np.sort(points[1][:, 1]), np.sort(y - model.predict(FRAME)))


def test_effects_lie_in_their_bands(model):
    display = plots.EffectsDisplay.from_estimator(model)
    assert display.axes_[0].get_xlabel() == "colour"
    assert all(((low <= mean) & (mean <= high)).all() for _, mean, low, high in display.curves)
    with pytest.raises(ValueError, match="a feature is 'nothing'"):
        plots.EffectsDisplay.from_estimator(model, ["nothing"])


def test_effects_show_dates_as_dates_and_a_switch_as_two_points():
    k = np.arange(60)
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "on": k % 2 == 0})
    model = ogive.HierarchicalRegressor("fast").fit(frame, k / 60 + frame.on)
    display = plots.EffectsDisplay.from_estimator(model, ["day", "on"])
    display.figure_.canvas.draw()
    days, switch = ([text.get_text() for text in ax.get_xticklabels()] for ax in display.axes_)
    assert "Feb" in days
    assert switch == ["0", "1"]


def test_importance_is_sorted(model):
    ax = plots.ImportanceDisplay.from_estimator(model.model_).ax_
    assert ax.get_yticklabels()[0].get_text() == "colour"


def test_every_kind_of_member_can_be_drawn(model):
    for fitted in (
        model,
        ogive.HierarchicalRegressor().fit(FRAME, y),
        ogive.GreedyRegressor().fit(FRAME, 0 * y),
    ):
        for k, member in enumerate(fitted.members_):
            display = plots.StructureDisplay.from_estimator(fitted, k)
            assert member.name in display.ax_.get_title()
            assert set(display.input_names) <= set(FRAME)
            plt.close(display.figure_)


def test_the_relevance_plot_shows_the_shares_of_the_summary(model):
    ax = plots.RelevanceDisplay.from_estimator(model).ax_
    widths = [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(widths, np.sort(model.feature_importances_)[::-1])
    assert ax.texts[0].get_text() in model.summary()


def test_a_curve_has_its_band_and_its_sensitivities():
    X, Y = curves(60)
    model, times = ogive.HierarchicalRegressor("fast").fit(X, Y), np.linspace(5, 0, 40)
    display = plots.CurveDisplay.from_estimator(model, X[:2], Y[:2], positions=times)
    np.testing.assert_array_equal(display.ax_.lines[0].get_ydata(), model.predict(X)[0, ::-1])
    assert len(display.ax_.collections) == 2
    legend = plots.CurveSensitivityDisplay.from_estimator(model, n_samples=64).ax_.get_legend()
    assert [text.get_text() for text in legend.texts][::3] == ["interactions", "x2"]
    last = len(model.model_.targets) - 1
    assert "y" in " ".join(plots.StructureDisplay.from_estimator(model, target=last).input_names)
    with pytest.raises(ValueError, match="positions"):
        plots.CurveDisplay.from_estimator(model, X[:1], positions=times[1:])
    with pytest.raises(ValueError, match="a curve needs several"):
        plots.CurveDisplay.from_estimator(model.model_.only(0), X[:1])
