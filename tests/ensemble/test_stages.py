"""The stages, the screening of inputs and the weights, each on members that are given to it."""

from dataclasses import replace

import numpy as np
import pytest
from reference import sample_of, table, with_members

from ogive._ensemble.candidates import CONSTANT, LINE, SINES, SOFTPLUS
from ogive._ensemble.diagnostics import Diagnostics
from ogive._ensemble.efforts import EFFORTS
from ogive._ensemble.screening import Screening
from ogive._ensemble.stages import Stages
from ogive._ensemble.weights import heaviest, learned_weights, trained_rule
from ogive._util.runner import Control, Runner

RNG = np.random.default_rng


def test_only_the_best_go_on_to_more_rows_and_one_goes_on_with_more_neurons(capsys):
    effort = replace(
        EFFORTS["fast"], candidates=(CONSTANT, LINE, SOFTPLUS), first_rows=300, n_kept=1
    )
    sample, _ = sample_of(*table(900)[:2])
    results = Stages(sample, effort, Runner(1, verbose=1), RNG(0)).afresh()
    assert [line.split("] ")[1][:3] for line in capsys.readouterr().err.splitlines()] == [
        "300"
    ] * 3 + ["900"] * 2
    larger, same = (job.candidate.n_neurons for job in results.jobs)
    assert larger > same == SOFTPLUS.n_neurons


def test_a_warm_start_adds_no_member():
    X, y, _, _ = table(noise=1, truth=lambda X: 0 * X[:, 0])
    model = with_members(CONSTANT, LINE).set_params(warm_start=True)
    for _ in range(3):
        names = [member.name for member in model.fit(X, y).members_]
    assert names.count("constant") == 1


@pytest.mark.parametrize("d", [40, 260])
def test_costly_members_get_the_inputs_that_matter_and_the_line_keeps_all(d):
    sample, _ = sample_of(*table(150, d, truth=lambda X: X[:, 33] + X[:, 7] ** 2)[:2])
    line, network = Screening()([replace(LINE, rounds=8), SOFTPLUS], sample, Runner(1), RNG(0))
    assert line.inputs is None
    assert len(network.inputs) == 24
    assert {7, 33} <= set(network.inputs)


@pytest.mark.parametrize(
    ("truth", "best"),
    [(lambda X: 0 * X[:, 0], 0), (lambda X: X[:, 0], 1), (lambda X: np.sin(4 * X[:, 0]), 2)],
)
def test_the_simplest_member_that_is_right_gets_the_most_weight(truth, best):
    sample, _ = sample_of(*table(truth=truth)[:2])
    fits = [member.fit(sample, RNG(0), Control()) for member in (CONSTANT, LINE, SINES)]
    weights = learned_weights(fits, sample)
    assert weights.argmax() == best
    assert weights[:best].sum() < 0.01
    np.testing.assert_allclose(learned_weights(fits[::-1], sample)[::-1], weights)


def test_the_rule_was_trained_on_the_present_members():
    sample, _ = sample_of(*table()[:2])
    seen = []

    def weigh(fits, sample):
        seen.extend(Diagnostics.of(fits, sample).kinds)
        return learned_weights(fits, sample)

    for name in "fast", "balanced":
        stages = Stages(sample, replace(EFFORTS[name], weigh=weigh), Runner(1), RNG(0))
        stages.averaged(stages.afresh())
    assert set(seen) <= set(trained_rule().kinds)


def test_members_with_hardly_any_weight_are_dropped():
    kept, weights = heaviest(np.array([0.3, 0.001, 0.699]))
    assert kept.tolist() == [2, 0]
    assert weights.sum() == pytest.approx(1)
