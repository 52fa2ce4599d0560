#include "likelihood.hpp"

#include <algorithm>
#include <cmath>

namespace ogive {

namespace {

constexpr double kLeastWeight = 1e-12;  // per unit of precision, which keeps slope / weight finite
constexpr double kMostExponent = 200;
constexpr double kLeastAlpha = 1e-14;  // which gives Poisson's distribution

double x_log_x(double x) { return x > 0 && x != 1 ? x * std::log(x) : 0; }

// Writes one row's terms, from those by z = gain f for a precision of one.
void put(const LikelihoodTerms& out, Index i, double precision, double gain, double cost,
         double slope, double weight) {
  out.costs[i] = precision * std::max(cost, 0.0);
  out.slopes[i] = precision * gain * slope;
  out.weights[i] = precision * gain * gain * std::max(weight, kLeastWeight);
}

}  // namespace

void Gaussian::terms(const FittedRows& rows, const LikelihoodTerms& out) const {
  for (Index i = 0; i < rows.n; ++i) {
    const double error = rows.f[i] - rows.y[i];
    out.weights[i] = rows.precisions[i];
    out.slopes[i] = rows.precisions[i] * error;
    out.costs[i] = 0.5 * out.slopes[i] * error;
  }
}

// The weights are those of the EM algorithm, with which no step can raise the cost.
void Student::terms(const FittedRows& rows, const LikelihoodTerms& out) const {
  for (Index i = 0; i < rows.n; ++i) {
    const double error = rows.f[i] - rows.y[i], square = rows.precisions[i] * error * error;
    out.weights[i] = rows.precisions[i] * (nu_ + 1) / (nu_ + square);
    out.slopes[i] = out.weights[i] * error;
    out.costs[i] = 0.5 * (nu_ + 1) * std::log1p(square / nu_);
  }
}

void Bernoulli::terms(const FittedRows& rows, const LikelihoodTerms& out) const {
  for (Index i = 0; i < rows.n; ++i) {
    const double y = rows.y[i], z = gain_ * rows.f[i], odds = std::exp(-std::abs(z));
    const double likelier = 1 / (1 + odds), mean = z > 0 ? likelier : odds * likelier;
    const double cost = std::max(z, 0.0) - y * z - std::log(likelier) + x_log_x(y) + x_log_x(1 - y);
    put(out, i, rows.precisions[i] / dispersion_, gain_, cost, mean - y,
        odds * likelier * likelier);
  }
}

void NegativeBinomial::terms(const FittedRows& rows, const LikelihoodTerms& out) const {
  const double alpha = std::max(alpha_, kLeastAlpha);
  for (Index i = 0; i < rows.n; ++i) {
    const double y = rows.y[i], z = std::min(gain_ * rows.f[i], kMostExponent), mean = std::exp(z);
    const double cost =
        (y + 1 / alpha) * std::log1p(alpha * (mean - y) / (1 + alpha * y)) - y * z + x_log_x(y);
    const double spread = 1 + alpha * mean;
    put(out, i, rows.precisions[i], gain_, cost, (mean - y) / spread, mean / spread);
  }
}

void Tweedie::terms(const FittedRows& rows, const LikelihoodTerms& out) const {
  const double up = 2 - power_, down = power_ - 1;
  for (Index i = 0; i < rows.n; ++i) {
    const double y = rows.y[i], z = std::clamp(gain_ * rows.f[i], -kMostExponent, kMostExponent);
    const double rising = std::exp(up * z), falling = y * std::exp(-down * z);
    const double cost = rising / up + falling / down - std::pow(y, up) / (up * down);
    put(out, i, rows.precisions[i] / dispersion_, gain_, cost, rising - falling, rising);
  }
}

}  // namespace ogive
