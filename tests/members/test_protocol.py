"""A kind of member that ogive does not have, defined here alone."""

from dataclasses import dataclass

import numpy as np
import pytest
from reference import covered, error, sample_of, table, with_members

import ogive
from ogive._ensemble.candidates import CONSTANT, LINE
from ogive._ensemble.efforts import EFFORTS
from ogive._members.evidence import EvidenceCandidate, Prior, State
from ogive._network.graph import ONE, Builder
from ogive._util.runner import Control, UnsuitedError


@dataclass(frozen=True, kw_only=True)
class Distance(EvidenceCandidate):
    """a + b (|x0| + |x1| + ...), about a centre that is fitted too."""

    def fit(self, sample, rng, control, state=None):
        reads = sample.unwarped(self.inputs)
        builder, sides = Builder(len(reads)), []
        for x in builder.inputs:
            sides += builder.add("hinge", [ONE, x], [[0, 1], [0, -1]], 1)
        graph = builder.build(builder.add("identity", [ONE, *builder.add("sum", sides)], [0, 0.3]))
        ones = np.ones(len(graph.weights))
        prior = Prior(ones, np.full((1, len(ones)), -1, np.int32), ones[None])
        start = state or State(graph, 5 * ones, self.initial_noise)
        return self.maximise_evidence("distance", reads, prior, start, sample, control, bool(state))


@pytest.mark.parametrize("n", [200, 6000], ids=["one stage", "all stages"])
def test_a_new_kind_of_member_is_fitted_weighed_saved_and_given_intervals(n):
    X, y, X_test, y_test = table(n, truth=lambda X: np.abs(X).sum(axis=1))
    model = ogive.loads(ogive.dumps(with_members(CONSTANT, LINE, Distance()).fit(X, y)))
    assert model.targets[0].members[0].name == "distance"
    assert error(model, X_test, y_test) < 0.5 / n
    assert covered(model, X_test, y_test, "mean") > 0.75


@pytest.mark.parametrize(
    "candidate", EFFORTS["balanced"].candidates, ids=lambda c: type(c).__name__
)
def test_every_member_keeps_to_the_protocol(candidate):
    def truth(X):
        return np.exp(X[:, 0] + np.sin(9 * X[:, 1]) / 3) + 1 / (1 + 200 * X[:, 2] ** 2)

    sample, _ = sample_of(*table(150, truth=truth)[:2])
    rng, own = np.random.default_rng(0), candidate.restricted((0, 1, 2))
    try:
        fit = own.fit(sample, rng, Control())
    except UnsuitedError as reason:
        pytest.skip(str(reason))
    assert 3 not in sample.column[fit.reads]
    np.testing.assert_allclose(fit.graph(sample.read(fit.reads))[:, 0], fit.fitted, atol=1e-6)
    assert (fit.evidence is not None) == candidate.has_evidence
    draws = fit.posterior.deviations(np.ones((2, fit.posterior.dimension)), 1)
    assert np.isfinite(draws).all()
    if candidate.has_evidence:
        resumed = own.resumed(2).fit(sample, rng, Control(), fit.state)
        assert resumed.evidence > fit.evidence - 15
