import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import curves, estimators, messy
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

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
    effects = plots.CurveEffectsDisplay.from_estimator(model, [0], positions=times)
    rows = np.tile([column.typical for column in model.model_.columns], (3, 1))
    rows[:, 0] = effects.values[0]
    np.testing.assert_allclose(effects.curves[0], model.predict(rows))
    last = len(model.model_.targets) - 1
    assert "y" in " ".join(plots.StructureDisplay.from_estimator(model, target=last).input_names)
    with pytest.raises(ValueError, match="positions"):
        plots.CurveDisplay.from_estimator(model, X[:1], positions=times[1:])
    with pytest.raises(ValueError, match="a curve needs several"):
        plots.CurveDisplay.from_estimator(model.model_.only(0), X[:1])


@pytest.fixture(scope="module")
def switched():
    """A table in which `dose` acts only where `on` is "yes", and `rest` acts alone."""
    dose, rest, idle = np.random.default_rng(0).uniform(size=(3, 120))
    on = np.where(np.arange(120) % 4, "no", "yes")
    frame = pd.DataFrame({"dose": 100 * dose, "rest": rest, "idle": idle, "on": on})
    return frame.set_axis(np.arange(120)[::-1]), 4 * dose * (on == "yes") + rest


@pytest.mark.parametrize("with_rows", [False, True])
def test_an_effect_shows_where_the_others_stand_and_how_they_change_it(switched, with_rows):
    frame, y = switched
    model, X = ogive.HierarchicalRegressor("fast").fit(frame, y), frame if with_rows else None
    display = plots.EffectsDisplay.from_estimator(model, ["dose", "rest"], X=X)
    partner, nobody = display.partners
    assert (partner.column.name, nobody) == ("on", None)
    np.testing.assert_allclose(np.ptp(partner.curves, axis=1), [0, 4], atol=0.15)
    assert (
        np.ptp(np.ptp(display.lines[0], axis=1)) > 3 > 30 * np.ptp(np.ptp(display.lines[1], axis=1))
    )
    assert "on = no" in display.figure_.axes[-1].get_xlabel()
    assert display.axes_[0].get_ylim() == display.axes_[1].get_ylim()


def test_the_strongest_pair_comes_first_with_its_share_of_the_variance(switched):
    frame, y = switched
    model = ogive.HierarchicalRegressor("fast").fit(frame, y)
    display = plots.PairsDisplay.from_estimator(model, X=frame)
    names = [[column.name for column in pair] for pair in display.pairs]
    assert names == [["dose", "on"], ["dose", "rest"]]
    # Var(4 dose) Var(on) = 1/4, of a variance of 7/6.
    assert display.shares == pytest.approx([3 / 14, 0], abs=0.06)
    x, rest, z = display.grids[1]
    np.testing.assert_allclose(z, np.tile(rest[:, None], len(x)), atol=0.1)
    assert display.axes_[0].get_xlim()[1] > 90
    with pytest.raises(ValueError, match="two different columns"):
        plots.PairsDisplay.from_estimator(model, [("dose", 0)])


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, np.asarray])
def test_a_pipelines_effects_are_along_the_tables_own_columns(switched, kind):
    frame, y = switched
    X = kind(frame.assign(on=frame.on == "yes") * 1.0 if kind is np.asarray else frame)
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first"), [3]), remainder=StandardScaler()
    )
    pipeline = make_pipeline(encoder, ogive.HierarchicalRegressor("fast")).fit(X, y)
    display = plots.EffectsDisplay.from_estimator(pipeline, X=X)
    assert display.curves[1][0, -1] == frame.dose.max()
    np.testing.assert_allclose(np.ptp(display.partners[1].curves, axis=1), [0, 4], atol=0.15)

    names = list(encoder.get_feature_names_out())
    assert plots.RelevanceDisplay.from_estimator(pipeline).names == names
    assert list(plots.ImportanceDisplay.from_estimator(pipeline, X).names) == names
    assert plots.EffectsDisplay.from_estimator(pipeline, names[1]).curves[0][0, -1] < 3
    predicted = plots.PredictionDisplay.from_estimator(pipeline, X, y).y_pred
    np.testing.assert_allclose(predicted, pipeline.predict(X))


def test_calibration_tells_true_probabilities_from_bold_ones():
    chances, draws = np.random.default_rng(0).uniform(size=(2, 20_000))
    for power, off in (1, False), (2, True):
        display = plots.CalibrationDisplay.from_predictions(draws < chances, chances**power)
        assert (np.abs(display.observed - display.predicted).max() > 0.03) == off
        assert display.sizes.sum() == 20_000
    rare = plots.CalibrationDisplay.from_predictions(draws < chances / 30, chances / 30)
    assert len(rare.sizes) == 10
    with pytest.raises(ValueError, match="only 0 and 1"):
        plots.CalibrationDisplay.from_predictions([2, 0], [0.5, 0.5])


def test_calibration_of_a_classifier_is_for_the_chosen_class(switched):
    frame, y = switched
    labels = np.where(y > 0.8, "high", "low")
    model = ogive.HierarchicalClassifier("fast").fit(frame, labels)
    for target, label in (None, "low"), ("high", "high"):
        display = plots.CalibrationDisplay.from_estimator(model, frame, labels, target=target)
        assert display.sizes @ display.observed == pytest.approx(np.sum(labels == label))
        assert label in display.ax_.get_xlabel()
