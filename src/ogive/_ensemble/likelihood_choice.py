"""What kind of target this is: which likelihood it gets, and with what dispersion.

A target with two values is a probability. Any other is first fitted as Gaussian. If its values
suit a count, a positive amount or a share, and that could matter, it is fitted as such too. The
second fit is kept only if it predicts left-out rows better.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr

from ogive._data.input_scaling import centre_and_scale
from ogive._data.rows import Rows
from ogive._likelihoods.base import Likelihood
from ogive._likelihoods.bernoulli import Bernoulli
from ogive._likelihoods.negative_binomial import NegativeBinomial
from ogive._likelihoods.tweedie import Tweedie
from ogive._model.link import Link
from ogive._model.outcome_family import Family
from ogive._model.target import Target
from ogive._tables.columns import Column
from ogive._util.typing import Array

from .efforts import EFFORTS, with_evidence_only
from .family_fit import LEAST_LOG_DENSITY, Predictions, measure_family
from .fit import EnsembleFit, Result
from .link_scale import LinkedScale
from .warm_start import Warm

KINDS = ("gaussian", "binary", "count", "positive", "share")
MOST_COUNT = 1e9


class Option(NamedTuple):
    kind: str
    link: Link


@dataclass(frozen=True, kw_only=True)
class Choice:
    least_rows: int = 12  # below which only 0 and 1 are known for what they are
    judged_rows: int = 2500  # a larger table is judged by fast fits to so many of its rows
    least_above: int = 50  # of those rows, whose target is above the least
    judging_time: float = 0.3  # the share of max_time for fast fits
    # A link is tried if the Gaussian fit puts this share of its outcomes outside the link's range.
    # Each such outcome costs it about a nat, so together they must also be worth the `price`.
    least_outside: float = 0.005
    # The standard errors by which it must then predict better. Many targets merely happen to be
    # positive or whole, but noise of just Poisson's size is a sign in itself, and needs none.
    caution: float = 2.0
    # Whole numbers whose variance is so many times their mean, as prices are, count nothing.
    most_dispersion: float = 1000.0
    price: float = 2.0  # nats, which it must gain in any case
    most_behind: float = 0.15  # nats for each row, past which a fast fit is not followed up
    # Under a link, a row is a suspect if it is so many times a value that has this chance of
    # occurring anywhere in the table.
    suspect_factor: float = 2.0
    suspect_chance: float = 0.01
    settled: float = 1.5  # a factor on the variance, within which a fit is not repeated

    def __call__(
        self,
        fit: EnsembleFit,
        rows: Rows,
        kind: str,
        bounds: tuple[float, float],
        warm: Warm | None,
    ) -> Result:
        """`kind` is "auto" or one of KINDS."""
        if kind == "gaussian" or not np.ptp(rows.y):
            return fit(rows, warm)
        options = [o for o in _options(rows, bounds, kind) if kind in ("auto", o.kind)]
        if kind == "auto" and rows.observations.sum() < self.least_rows:
            options = [o for o in options if o == Option("binary", Link("logistic"))]
        if not options:
            return fit(rows, warm)
        if warm and warm.suits(rows) and _still_suits(warm.link_scale, options, kind):
            again = replace(fit, link_scale=warm.link_scale, likelihood=warm.likelihood)
            return again(rows, warm)
        if options[0].kind == "binary":
            return self._linked(fit, rows, options[0], None)
        if kind != "auto":
            return self._linked(fit, rows, options[0], self._roughly(fit, rows, options[0]))

        judged = self._judged(rows)
        if len(judged.y) == len(rows.y):
            plain = fit(rows, warm)
            return self._against(plain, fit, rows, options) or plain
        with fit.runner.within(self.judging_time):
            linked = self._against(_quick(fit)(judged, None), _quick(fit), judged, options)
        if not linked:
            return fit(rows, warm)
        assert linked.target.link
        option = next(option for option in options if option.link == linked.target.link)
        return self._linked(fit, rows, option, linked)

    def _judged(self, rows: Rows) -> Rows:
        """The first rows, and more if nearly all of those have the least target, such as zero."""
        above = np.flatnonzero(rows.y > rows.y.min())[: self.least_above]
        return rows[: max(self.judged_rows, above[-1] + 1)]

    def _roughly(self, fit: EnsembleFit, rows: Rows, option: Option) -> Result:
        """Fast fits to the first rows, which bring the dispersion near.

        Their largest targets are cut off, so that a gross error cannot hide in the dispersion.
        """
        rows, low = self._judged(rows), option.link.low
        above = np.sort(rows.y[rows.y > low])
        high = above[max(len(above) - 2 - len(above) // 50, 0)]
        cut = rows.with_target(np.minimum(rows.y, high + 2 * (high - low)))
        with fit.runner.within(self.judging_time):
            return self._linked(_quick(fit), cut, option, None, most_fits=4)

    def _linked(
        self, fit: EnsembleFit, rows: Rows, option: Option, last: Result | None, most_fits: int = 2
    ) -> Result:
        """The dispersion is that which the last fit left, so it is found by fitting again.

        With no last fit, it starts from that of the target about its mean, and has no suspects.
        """
        (kind, link), suspects = option, np.zeros(len(rows.y), bool)
        y = (rows.y - link.low) / link.span
        if last:
            family, mean = _family_and_means(last)
            suspects = self._suspects(last.target, y, rows, fit)
        else:
            mean = np.full(len(y), np.average(y, weights=rows.weight))
            family = measure_family(kind, Predictions(y, mean, 0 * y, rows.weight))
        fits: list[Result] = []
        while len(fits) < most_fits:
            own = replace(
                fit, link_scale=LinkedScale(link, kind), likelihood=_likelihood(family, mean)
            )
            fits.append(own(rows, None, suspects))
            if fit.runner.should_stop():  # so this fit may be unfinished
                return fits[max(len(fits) - 2, 0)]
            before, (family, mean) = family, _family_and_means(fits[-1])
            change = np.log(family.variance(mean) / before.variance(mean)).mean()
            if abs(change) < np.log(self.settled):
                break
        return fits[-1]

    def _suspects(self, rough: Target, y: Array, rows: Rows, fit: EnsembleFit) -> Array:
        """Rows far above all that a rough fit's family could give. A share cannot be far off."""
        link, family = rough.link, rough.noise.family
        if not link or not family or family.is_share or len(y) < self.least_rows:
            return np.zeros(len(y), bool)
        # Only the largest can be, and a rough fit may miss a peak, so none is held to less than
        # what the highest means could give.
        means = (rough.graph(fit.columns)(rows.X[: self.judged_rows])[:, 0] - link.low) / link.span
        mean = np.quantile(means, [0.95])
        level = np.array([1 - self.suspect_chance / len(y)])
        largest = family.quantile(mean, family.variance(mean), level)[0]
        return y > self.suspect_factor * max(largest, np.quantile(y[y > 0], 0.9))

    def _is_worth_trying(self, gaussian: "_Gaussian", option: Option) -> bool:
        y, mean, std, _, weight = gaussian
        if option.kind == "count":  # which is never much steadier than Poisson's
            if np.average(std**2, weights=weight) < 0.5 * np.average(y, weights=weight):
                return False
            floored = np.maximum(mean, 0.1 * y.mean())
            family = measure_family("count", rows := Predictions(y, floored, 0 * y, weight))
            if weight @ (rows.log_densities(family) - gaussian.log_densities) > 0:
                return True
        outside = ndtr(-mean / std) + ndtr((mean - 1) / std) * (option.kind == "share")
        return bool(weight @ outside > max(self.least_outside * weight.sum(), self.price))

    def _against(
        self, plain: Result, fit: EnsembleFit, rows: Rows, options: list[Option]
    ) -> Result | None:
        """A fit with a link, if one predicts better than the Gaussian fit."""
        if (option := options[0]).kind == "count":
            low, middle, high = np.quantile(rows.y[rows.y > 0], [0.16, 0.5, 0.84])
            noise = min(plain.target.noise.std, (high - low) / 2)
            option = options[-1] if noise**2 > self.most_dispersion * middle else option
        gaussian = _Gaussian.of(plain, rows, fit.columns, option)
        if fit.runner.should_stop() or not self._is_worth_trying(
            gaussian.only(~plain.suspects), option
        ):
            return None

        def gains(linked: Result) -> tuple[Array, Array]:
            """Each left-out row's gain in log density, and its weight."""
            (family, mean), (kept, _, leverages) = _family_and_means(linked), linked.left_out()
            own = gaussian.only(np.flatnonzero(~linked.suspects)[kept])
            densities = Predictions(own.y, mean, leverages, own.weight).log_densities(family)
            return densities - own.log_densities, own.weight

        gain, weight = gains(rough := self._roughly(fit, rows, option))
        if np.average(gain, weights=weight) < -self.most_behind:
            return None
        gain, weight = gains(linked := self._linked(fit, rows, option, rough))
        spread = np.sqrt(weight @ (gain - np.average(gain, weights=weight)) ** 2)
        caution, (family, mean) = self.caution, _family_and_means(linked)
        if option.kind == "count":  # Poisson's noise makes up mean / variance of its own
            caution *= 1 - np.average(mean / family.variance(mean), weights=weight)
        return linked if weight @ gain > self.price + caution * spread else None


class _Gaussian(NamedTuple):
    """A Gaussian fit's predictions of left-out rows, in the units of a link."""

    y: Array
    mean: Array
    std: Array
    log_densities: Array
    weight: Array

    @classmethod
    def of(
        cls, plain: Result, rows: Rows, columns: Sequence[Column], option: Option
    ) -> "_Gaussian":
        """Counts are compared with a Gaussian that is rounded alike, and exact zeros with one that
        is cut off at zero."""
        target, (_, low, span), (kept, outputs, leverages) = (
            plain.target,
            option.link,
            plain.left_out(),
        )
        kept = np.flatnonzero(~plain.suspects)[kept]
        usual = np.empty(len(rows.y))
        usual[kept] = target.centre + target.scale * outputs
        if len(rest := np.delete(np.arange(len(usual)), kept)):
            usual[rest] = replace(target, tail=None).graph(columns)(rows.X[rest])[:, 0]
        std = target.noise_at(rows.X, usual) / span + 1e-100
        std[kept] /= np.sqrt(1 - leverages)
        y, mean = (rows.y - low) / span, (usual - low) / span
        z = np.abs(y - mean) / std
        if option.kind == "count":
            near, far = log_ndtr(0.5 / std - z), log_ndtr(-0.5 / std - z)
            densities = near + np.log(1e-300 - np.expm1(far - near))
        else:
            densities = -0.5 * z**2 - np.log(std * np.sqrt(2 * np.pi))
            if option.kind == "positive":
                densities = np.where(y == 0, log_ndtr(-mean / std), densities)
        if (rare := plain.suspects).any():  # whose distance from the fit may be of any size
            densities[rare] = np.log(rare.mean() / 4 / (z * std)[rare])
        densities = np.fmax(densities, LEAST_LOG_DENSITY)
        return cls(y, mean, std, densities, rows.weight)

    def only(self, rows: Array) -> "_Gaussian":
        return _Gaussian(*(values[rows] for values in self))


def _options(rows: Rows, bounds: tuple[float, float], kind: str) -> list[Option]:
    """What the target's values allow, the most particular first."""
    y, (low, high), options = rows.y, bounds, []
    least, most = float(y.min()), float(y.max())
    if np.all((y == least) | (y == most)):
        options.append(Option("binary", Link("logistic", least, most - least)))
    if least >= 0 and most <= MOST_COUNT and np.all(y == np.rint(y)):
        options.append(Option("count", Link("exp")))
    if np.isfinite(high - low):
        options.append(Option("share", Link("logistic", low, high - low)))
    elif least >= 0 and most <= 1 and (kind == "share" or most > 0.8):
        options.append(Option("share", Link("logistic")))
    if least >= (low := low if np.isfinite(low) else 0.0):
        options.append(Option("positive", Link("exp", low, centre_and_scale(y)[0] - low)))
    # A bound that lies very far from the values says nothing of their distribution.
    return [option for option in options if most - least > 1e-6 * option.link.span > 0]


def _still_suits(last: LinkedScale | None, options: list[Option], kind: str) -> bool:
    """Whether the last fit's choice can stand for rows whose values allow these options."""
    if not last:
        return kind == "auto" and options[0].kind != "binary"
    # Any span serves a positive target.
    ends = 2 if last.kind == "positive" else 3
    return any((last.kind, last.link[:ends]) == (own.kind, own.link[:ends]) for own in options)


def _quick(fit: EnsembleFit) -> EnsembleFit:
    """For learning what the target is like, which needs neither every member nor a constraint."""
    return replace(fit, effort=with_evidence_only(EFFORTS["fast"]), signs=None)


def _family_and_means(linked: Result) -> tuple[Family, Array]:
    """The means are those of left-out rows, in the link's units."""
    target = linked.target
    assert target.link
    assert target.noise.family
    values = target.centre + target.scale * linked.left_out().outputs
    return target.noise.family, Link(target.link.activation)(values)


def _likelihood(family: Family, mean: Array) -> Likelihood:
    """The one whose variance is about the family's, at these means."""
    if family.is_share:
        return Bernoulli() if family.is_discrete else Bernoulli(family.dispersion)
    variance = family.variance(mean)
    if family.name == "count":
        return NegativeBinomial(max(float((variance - mean).sum() / (mean @ mean)), 0.0))
    logs = np.log(mean) - np.log(mean).mean()
    slope = logs @ np.log(variance) / (logs @ logs) if logs.std() > 1e-3 else 1.5
    power = float(np.clip(slope, 1.1, 1.9))
    return Tweedie(float(np.exp(np.mean(np.log(variance / mean**power)))), power)
