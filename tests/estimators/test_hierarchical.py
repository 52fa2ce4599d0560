import numpy as np
import pytest
from reference import error, smooth, table, with_members
from scipy.special import expit
from sklearn.linear_model import LinearRegression

from ogive import HierarchicalRegressor
from ogive._data.features import Kind
from ogive._members.shallow_network import ShallowNetwork
from ogive._util import runner


def fit(X, y, sample_weight=None, **options):
    return HierarchicalRegressor(**options).fit(X, y, sample_weight)


X, y, X_test, y_test = table()


@pytest.fixture(scope="module")
def clean():
    return fit(X, y)


@pytest.fixture(scope="module")
def clean_error(clean):
    return error(clean, X_test, y_test)


def test_it_is_accurate_and_reports_what_it_found(clean, clean_error):
    assert clean_error < 0.003
    assert clean.noise_std_ == pytest.approx(0.1, rel=0.2)
    assert sum(member.weight for member in clean.members_) == pytest.approx(1)
    assert all(np.isfinite(member.evidence) and member.name for member in clean.members_)
    assert clean.feature_importances_[3] < 0.002 < 0.05 < clean.feature_importances_[:3].min()
    assert not len(clean.outliers_) + len(clean.suspects_)


@pytest.mark.parametrize("solver", ["lm", "L-BFGS-B", "BFGS", "trust-krylov", "trf"])
def test_every_solver_fits(solver):
    assert error(fit(X, y, effort="fast", solver=solver), X_test, y_test) < 0.01


def test_best_effort_fits(clean_error):
    assert error(fit(X, y, effort="best"), X_test, y_test) < 1.2 * clean_error


def test_pure_noise_gives_about_the_mean():
    wanders = []
    for seed in range(6):
        X, y, X_test, _ = table(80, 10, noise=1, seed=seed, truth=lambda X: np.zeros(len(X)))
        wanders.append(np.mean((fit(X, y).predict(X_test) - y.mean()) ** 2))
    assert np.mean(wanders) < 0.03


def test_linear_data_gives_about_the_line_even_outside_it():
    X, y, X_test, _ = table(truth=lambda X: X @ [2, -1, 1, 0.5])
    line = np.linalg.lstsq(np.c_[X, np.ones(len(y))], y)[0]
    assert error(fit(X, y), 2 * X_test, 2 * X_test @ line[:4] + line[4]) < 0.003


def test_a_binary_target_gives_about_a_probability():
    X, y, X_test, y_test = table(300, noise=0)
    model = fit(X, np.random.default_rng(1).random(300) < expit(3 * y))
    assert error(model, X_test, expit(3 * y_test)) < 0.012
    assert 0 <= model.predict(3 * X_test).min() < model.predict(3 * X_test).max() <= 1


def test_a_skewed_target_gives_the_conditional_mean():
    X, y, X_test, y_test = table(1000, noise=0)
    factors = np.exp(np.random.default_rng(1).normal(-0.5, 1, len(y)))  # their median is 0.61
    model = fit(X, np.exp(y) * factors)
    assert not len(model.outliers_)
    assert model.predict(X_test).mean() == pytest.approx(np.exp(y_test).mean(), rel=0.12)


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-3])
def test_repeated_rows_do_not_make_it_overfit(jitter, clean_error):
    copies = np.tile(np.c_[X, y], (4, 1))
    copies += jitter * np.random.default_rng(1).normal(size=copies.shape)
    model = fit(copies[:, :4], copies[:, 4])
    assert error(model, X_test, y_test) < 1.5 * clean_error
    assert model.noise_std_ == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize(("n_heavy", "allowance"), [(3, 2), (60, 5), (120, 1.01)])
def test_large_weights_do_not_make_it_overfit(n_heavy, allowance, clean_error):
    model = fit(X, y, np.where(np.arange(len(y)) < n_heavy, 1000, 1))
    assert error(model, X_test, y_test) < allowance * clean_error


def test_light_rows_have_little_say():
    light = np.arange(len(y)) % 2 == 0
    assert error(fit(X, y + light, np.where(light, 1e-4, 1)), X_test, y_test) < 0.02


def test_replicates_are_evidence_of_the_noise():
    X = np.tile(table(15)[0], (8, 1))
    model = fit(X, smooth(X) + 0.2 * np.random.default_rng(1).normal(size=len(X)))
    assert model.noise_std_ == pytest.approx(0.2, rel=0.2)


def test_equal_rows_in_a_table_of_few_values_are_separate_observations():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4000, 3))
    chance = 0.1 + 0.6 * (X[:, 0] ^ X[:, 1]) + 0.1 * X[:, 2]
    assert np.abs(fit(X, rng.random(4000) < chance).predict(X) - chance).max() < 0.05


@pytest.mark.parametrize("scale", [1e-4, 1000])
@pytest.mark.parametrize("n_levels", [4, 10**9])
def test_equal_weights_of_any_size_change_nothing_where_targets_are_tied(n_levels, scale):
    rng = np.random.default_rng(0)
    X = rng.integers(n_levels, size=(300, 1)) / n_levels
    y = rng.random(300) < 0.2 + 0.6 * X[:, 0]
    weighted, plain = (fit(X, y, w, effort="fast") for w in (np.full(300, scale), None))
    np.testing.assert_array_equal(weighted.predict(X), plain.predict(X))


def test_a_target_that_is_often_zero_keeps_its_mean():
    rng = np.random.default_rng(0)
    X, y = rng.random((5000, 1)), (rng.random(5000) > 0.28) * (3 + rng.normal(size=5000))
    assert fit(X, y, effort="fast").predict(X).mean() == pytest.approx(y.mean(), rel=0.01)


def test_dense_rows_on_one_input_are_not_mistaken_for_copies():
    rng = np.random.default_rng(0)
    X, y = rng.random((1000, 1)), rng.random(1000) < 0.1
    assert fit(X, y, effort="fast").predict(X).mean() == pytest.approx(y.mean(), rel=0.05)


def test_beyond_the_data_a_line_goes_on_as_a_line():
    X, y, _, _ = table(truth=lambda X: X[:, 0], noise=0.01)
    model, ray = fit(X, y), np.outer(np.linspace(0, 20, 2001), [1, 0, 0, 0])
    np.testing.assert_allclose(model.predict(ray), ray[:, 0], 0.1, 0.01)
    low, high = model.predict_interval(ray, kind="mean")
    assert ((low <= ray[:, 0]) & (ray[:, 0] <= high))[100:].all()
    assert np.abs(np.diff(model.gradient(ray)[:, 0])).max() < 0.02


def test_where_growth_is_held_back_the_interval_covers_what_was_cut_off():
    x = np.linspace(0, 1, 40)[:, None]
    y = np.exp(5 * x[:, 0] + 0.01 * np.random.default_rng(0).normal(size=40))
    model = with_members(ShallowNetwork(additive=Kind.LINEAR)).fit(x, y)
    low, high = model.predict_interval([[1.5]], kind="mean")
    assert model.predict([[1.5]]) < 0.6 * np.exp(7.5)
    assert low < np.exp(7.5) < high


@pytest.mark.parametrize("sign", [1, -1])
def test_noise_that_follows_the_target_is_learned_in_either_direction(sign):
    X, y, X_test, y_test = table(400, noise=0)
    noisy = np.exp(y) * (1 + 0.15 * np.random.default_rng(1).normal(size=len(y)))
    model = fit(X, sign * noisy)
    stds = model.predict(X_test, return_std=True)[1]
    assert stds[y_test > 1].mean() > 3 * stds[y_test < -1].mean()
    assert error(model, X_test, sign * np.exp(y_test)) < 0.15 * np.mean((noisy - np.exp(y)) ** 2)


def test_negating_the_target_or_an_input_gives_as_good_a_fit(clean_error):
    assert error(fit(X, -y), X_test, -y_test) < 1.5 * clean_error
    assert error(fit(-X, y), -X_test, y_test) < 1.5 * clean_error


def test_a_member_that_fails_is_dropped(monkeypatch):
    original = ShallowNetwork.fit

    def fit_or_fail(self, *args, **options):
        if self.has_neurons:
            raise FloatingPointError
        return original(self, *args, **options)

    monkeypatch.setattr(ShallowNetwork, "fit", fit_or_fail)
    model = fit(X, y)
    assert not any("tanh" in member.name for member in model.members_)
    assert error(model, X_test, y_test) < 0.005


def test_many_idle_inputs_are_screened():
    X, y, X_test, y_test = table(200, 60, truth=lambda X: np.sin(3 * X[:, 40]) + X[:, 7] ** 2)
    assert error(fit(X, y), X_test, y_test) < 0.01


def test_the_error_keeps_falling_through_each_stage_of_a_large_fit():
    def one_error(n, seed):
        X, y, X_test, y_test = table(n, noise=0.5, seed=seed)
        y[-1] += 1000
        model = fit(X, y, effort="fast", outliers="drop")
        assert model.outliers_.tolist() == [n - 1]
        return error(model, X_test, y_test)

    # One fit's error varies twofold by chance, which is more than between close sizes.
    errors = [np.mean([one_error(n, seed) for seed in range(3)]) for n in (1000, 1100, 5000, 5200)]
    errors.append(one_error(40_000, 0))
    assert (np.array(errors[1:]) < 1.6 * np.array(errors[:-1])).all()
    assert errors[-1] < errors[0] / 10


def test_a_warm_start_resumes_the_members_and_learns_the_new_rows(capsys, clean_error):
    model = fit(X[:100], y[:100], warm_start=True)
    names = {"constant", *(member.name for member in model.members_)}
    model.set_params(verbose=1).fit(X, y)
    assert {line.split(": ")[1] for line in capsys.readouterr().err.splitlines()} <= names
    assert error(model, X_test, y_test) < 1.5 * clean_error


def test_a_warm_start_on_other_data_starts_afresh():
    model = fit(X, y, warm_start=True)
    for other in X[:, ::-1], X[:, :3]:
        np.testing.assert_array_equal(
            model.fit(other, y).predict(other), fit(other, y).predict(other)
        )


@pytest.mark.parametrize("options", [{"max_time": 1e-9}, {"effort": "fast"}])
def test_a_warm_start_does_not_settle_for_a_lesser_fit(options, clean):
    model = fit(X, y, warm_start=True, **options).set_params(max_time=None, effort="balanced")
    np.testing.assert_array_equal(model.fit(X, y).predict(X), clean.predict(X))


def test_with_no_time_it_returns_the_line():
    model = fit(X, y, max_time=1e-9)
    assert {member.name for member in model.members_} <= {"constant", "additive linear"}
    assert error(model, X_test, y_test) < 0.5 * y_test.var()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effort": "most"}, "'fast', 'balanced', 'best'"),
        ({"solver": "adam"}, "'auto', 'L-BFGS-B'"),
        ({"outliers": "ignore"}, "'keep', 'drop'"),
        ({"missing_codes": ["n/a"]}, "missing_codes must hold only numbers"),
        ({"max_time": 0}, "max_time is 0"),
        ({"random_state": "a"}, "random_state is 'a'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, **options)


@pytest.mark.parametrize("n_fits", range(1, 13))
def test_time_can_run_out_after_any_member_without_losing_the_best(n_fits, monkeypatch):
    said = []
    monkeypatch.setattr(runner.Runner, "say", lambda _, message: said.append(message))
    monkeypatch.setattr(runner.Runner, "should_stop", lambda _: len(said) >= n_fits)
    X, y, X_test, y_test = table(8000)
    # The constant and the line come first, and always run.
    line = np.mean((LinearRegression().fit(X, y).predict(X_test) - y_test) ** 2)
    most = 0.001 if n_fits > 2 else 1.01 * line
    assert error(fit(X, y, effort="fast", n_jobs=1), X_test, y_test) < most
