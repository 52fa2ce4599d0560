"""The stages, the screening of inputs and the weights, each on members that are given to it."""

import time
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from reference import sample_of, table, with_members

from ogive._ensemble.candidates import CONSTANT, LINE, ROUGH_DEEP, SINES, SOFTPLUS
from ogive._ensemble.diagnostics import Diagnostics
from ogive._ensemble.efforts import EFFORTS
from ogive._ensemble.input_screening import Screening
from ogive._ensemble.stages import Stages
from ogive._ensemble.weights import heaviest, learned_weights, trained_rule
from ogive._members.boosted_trees import BoostedTrees
from ogive._members.shallow_network import ShallowNetwork
from ogive._util.runner import Control, Runner

RNG = np.random.default_rng


def evenly(fits, sample):
    """Almost equal weights in the usual order, so that no member is dropped."""
    return 1 + learned_weights(fits, sample)


@dataclass(frozen=True, kw_only=True)
class Spy(ShallowNetwork):
    bars: list = field(default_factory=list, compare=False)

    def fit(self, sample, rng, control, state=None):
        self.bars.append(control.bar)
        return super().fit(sample, rng, control, state)


def test_the_best_leader_sets_the_bar_for_the_others_on_any_number_of_threads():
    sample, _ = sample_of(*table(truth=lambda X: X[:, 0])[:2])
    leader, follower = Spy(leads=True), Spy()
    effort = replace(EFFORTS["fast"], candidates=(follower, leader, LINE), lead=0)
    for threads in 1, 3:
        fits, *_ = Stages(sample, effort, Runner(threads), RNG(0))()
    assert leader.bars == [-np.inf] * 2
    assert follower.bars == [fits[0].merit] * 2


def test_a_member_stops_early_only_if_it_cannot_reach_the_bar():
    sample, _ = sample_of(*table(truth=lambda X: np.sin(3 * X[:, 0] * X[:, 1]), noise=0.01)[:2])
    whole = SINES.fit(sample, RNG(0), Control()).evidence
    assert SINES.fit(sample, RNG(0), Control(bar=whole - 100)).evidence == whole
    assert SINES.fit(sample, RNG(0), Control(bar=whole + 1e4)).evidence < whole - 1


@pytest.mark.parametrize(("degrees_of_freedom", "is_tried"), [(1000, False), (3, True)])
def test_members_for_measured_tables_are_tried_only_if_the_evidence_is_in_doubt(
    degrees_of_freedom, is_tried, capsys
):
    X = RNG(0).random((600, 2))
    sample, _ = sample_of(X, X[:, 0] + 0.1 * RNG(1).standard_t(degrees_of_freedom, 600))
    effort = replace(EFFORTS["fast"], candidates=(LINE, replace(ROUGH_DEEP, steps=100)))
    Stages(sample, effort, Runner(1, verbose=1), RNG(0))()
    assert ("deep network" in capsys.readouterr().err) == is_tried


def test_trees_are_tried_even_if_the_other_members_use_up_their_share_of_the_time():
    @dataclass(frozen=True, kw_only=True)
    class Slow(ShallowNetwork):
        def fit(self, sample, rng, control, state=None):
            while not control.should_stop():
                time.sleep(0.01)
            return super().fit(sample, rng, control, state)

    sample, _ = sample_of(*table(400, truth=lambda X: 1.0 * (X[:, 0] > 0.5))[:2])
    candidates = Slow(essential=True), BoostedTrees(), replace(ROUGH_DEEP, steps=100)
    effort = replace(EFFORTS["fast"], candidates=candidates, first_rows=300, evidence_time=1e-3)
    fits, *_ = Stages(sample, effort, Runner(1, max_time=60), RNG(0))()
    assert any("trees" in fit.name for fit in fits)


def test_only_the_best_go_on_to_more_rows_and_one_goes_on_with_more_neurons(capsys):
    effort = replace(
        EFFORTS["fast"], candidates=(CONSTANT, LINE, SOFTPLUS), first_rows=300, n_kept=1
    )
    sample, _ = sample_of(*table(900)[:2])
    *_, jobs = Stages(sample, replace(effort, weigh=evenly), Runner(1, verbose=1), RNG(0))()
    assert [line.split("] ")[1][:3] for line in capsys.readouterr().err.splitlines()] == [
        "300"
    ] * 3 + ["900"] * 2
    same, larger = sorted(job.candidate.n_neurons for job in jobs)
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
        stages()
    assert set(seen) <= set(trained_rule().kinds)


def test_members_with_hardly_any_weight_are_dropped():
    kept, weights = heaviest(np.array([0.3, 0.001, 0.699]))
    assert kept.tolist() == [2, 0]
    assert weights.sum() == pytest.approx(1)
