import numpy as np
import pytest
from reference import assert_close, error, table
from scipy.stats import iqr

import ogive
from ogive import BauerKohlerRegressor, datasets

X, y, X_test, y_test = table(200, 3)
SMALL = {"level": [0, 1], "order": 1, "n_units": [1, 2]}


def test_it_keeps_the_candidate_with_the_least_error_on_a_fifth_of_the_rows():
    model = BauerKohlerRegressor(SMALL).fit(X, 10 * y)
    best = min(model.candidates_, key=lambda candidate: candidate["test_error"])
    assert len(model.candidates_) == 6
    assert model.architecture_.items() <= best.items()
    whole = 0.8 * best["train_error"] + 0.2 * best["test_error"]
    assert error(model, X, 10 * y) == pytest.approx(whole, rel=1e-5)
    assert error(model, X_test, 10 * y_test) < 1.5

    network = ogive.Network(3, **model.architecture_)
    standard = network.predict(model.coef_, (X_test - X.mean(0)) / X.std(0))
    assert_close(model.predict(X_test), 10 * (y.mean() + y.std() * standard), 1e-9)


def test_the_default_grid_covers_the_papers_choices_and_runs_the_same_in_parallel():
    X, y = datasets.simulate("m1", 30, random_state=0)
    one, two = (BauerKohlerRegressor(max_iter=150, n_jobs=n).fit(X, y) for n in (1, 2))
    assert one.candidates_ == two.candidates_
    for key, values in {
        "level": {0, 1, 2},
        "order": {1, 2},
        "n_terms": {1, 2},
        "n_units": {1, 46},
    }.items():
        assert values <= {candidate[key] for candidate in one.candidates_}


@pytest.mark.parametrize("options", [{"activation": "relu", "n_starts": 3}, {"method": "BFGS"}])
def test_other_activations_and_methods_fit(options):
    model = BauerKohlerRegressor({"level": 0, "order": 1, "n_units": 3}, **options).fit(X, y)
    assert error(model, X_test, y_test) < 0.05


@pytest.mark.parametrize("method", ["L-BFGS-B", "BFGS"])
def test_alpha_and_the_truncation_hold(method):
    model = BauerKohlerRegressor(SMALL, alpha=2, truncation=0.25, method=method, max_iter=50).fit(
        X, y
    )
    assert np.abs(model.coef_).max() == 2
    assert np.abs(model.predict(X_test) - y.mean()).max() == pytest.approx(0.25 * y.std())


@pytest.mark.parametrize("seed", range(5))
def test_the_default_truncation_does_not_cut_a_heavy_tail(seed):
    X, y = datasets.simulate("m3", 200, random_state=seed)
    model = BauerKohlerRegressor({"level": 0, "n_units": 1}, max_iter=1).fit(X, y)
    assert model.model_.targets[0].limits[1] > datasets.m3(np.ones((1, 10)))[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": "paper"}, r"too large to finish: 1,078 candidates with [\d,]+ weights"),
        ({"grid": {"n_units": range(1, 10**5)}}, "too large"),
        ({"grid": {"levels": 1}}, "'level', 'n_terms', 'order', 'n_units'"),
        ({"grid": {"order": [0]}}, "at least 1"),
        ({"max_weights": 3}, "smallest network has 39"),
    ],
)
def test_a_grid_that_cannot_work_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        BauerKohlerRegressor(**options).fit(*datasets.simulate("m1", 200, random_state=0))


def test_theorem_1_gives_corollary_1():
    choice = ogive.theorem_choice(1000, smoothness=2, order=2)
    assert choice.n_units == 10
    assert choice[1:] == pytest.approx((2 / 3, 0.01, 0.01 * np.log(1000) ** 3))


@pytest.mark.parametrize(
    ("name", "published"),
    [("m1", 597.61), ("m2", 408.34), ("m3", 5461.66), ("m4", 1.59), ("m5", 1.49), ("m6", 4.41)],
)
def test_noise_scales_and_constant_errors_match_the_paper(name, published):
    _, truth = datasets.simulate(name, 10**6, 0, 0)
    assert iqr(truth) == pytest.approx(datasets.PROBLEMS[name].noise_scale, rel=0.01)
    assert datasets.constant_error(name) == pytest.approx(published, rel=0.025)
    assert datasets.scaled_error(
        lambda X: np.full(len(X), truth.mean()), name, random_state=1
    ) == pytest.approx(1, rel=0.1)
