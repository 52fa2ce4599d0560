from types import SimpleNamespace

import numpy as np
import pytest

from ogive._ensemble.stacking import FoldFits, Stacking
from ogive._likelihoods.gaussian import Gaussian

N = 4000
RNG = np.random.default_rng(0)
NOISE, A, B, C = RNG.normal(size=(4, N))
SAMPLE = SimpleNamespace(y=np.zeros(N), weight=np.ones(N), likelihood=Gaussian())


def family(residuals, rows=slice(None), size=1, usual_share=0.3):
    rows = np.arange(N)[rows]
    fit = SimpleNamespace(held_out=rows, held_out_fitted=-residuals[rows], n_bags=1)
    return FoldFits([fit], size, usual_share)


def given(residuals, *families, leverage=0.0):
    """The arguments for an average by evidence that has these residuals when it leaves rows out."""
    leverages = np.broadcast_to(leverage, N)
    fit = SimpleNamespace(fitted=-residuals * (1 - leverages), leverages=leverages)
    return [fit], np.ones(1), families, SAMPLE


def test_independent_errors_get_shares_in_proportion_to_their_precision():
    shares = Stacking().shares(*given(A, family(B), family(C / 2**0.5)))
    np.testing.assert_allclose(shares, [0.25, 0.5], atol=0.04)


def test_a_family_that_only_adds_error_gets_nothing():
    arguments = given(NOISE, family(NOISE + 0.3 * A), family(NOISE + B, slice(500)))
    assert not Stacking().shares(*arguments).any()
    assert not len(Stacking().promising(*arguments))


def test_shares_never_add_up_to_more_than_one():
    shares = Stacking().shares(*given(2 * A, family(A), family(A + 0.1 * B, slice(500))))
    assert shares.sum() == pytest.approx(1, abs=1e-6)


def test_a_family_is_judged_on_all_of_its_rows_beside_one_that_held_out_fewer():
    useless = family(A + 5 * C, slice(10))
    shares = Stacking().shares(*given(A, family(np.r_[9 * A[:10], B[10:]]), useless))
    np.testing.assert_allclose(shares, [0.45, 0], atol=0.06)


def test_each_rows_own_leverage_counts():
    leverages = np.where(abs(A) > 1, 0.8, 0)
    (share,) = Stacking(optimism=(0, 0)).shares(*given(A, family(B), leverage=leverages))
    assert share == pytest.approx(0.5, abs=0.04)


def test_on_weak_data_only_heavy_tails_draw_a_share_to_its_usual_value():
    def share(noise):
        """Of a family that differs a little, neither for the better nor for the worse."""
        change = A - noise * (A[:100] @ noise[:100]) / (noise[:100] @ noise[:100])
        return Stacking().shares(*given(noise, family(noise + 0.01 * change, slice(100)))).item()

    gaussian, heavy = share(NOISE), share(NOISE * np.exp(B))
    assert gaussian < 0.01
    assert heavy == pytest.approx(0.3, abs=0.05)


def test_a_larger_family_gets_more():
    one, many = (Stacking().shares(*given(A, family(B, size=size))) for size in (1, 8))
    assert many > 1.2 * one


def test_exact_fits_and_equal_families_give_finite_shares():
    for residuals in 0 * A, A:
        shares = Stacking().shares(*given(residuals, family(residuals), family(residuals)))
        assert np.isfinite(shares).all()
