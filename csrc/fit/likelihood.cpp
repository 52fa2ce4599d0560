#include "likelihood.hpp"

#include <cmath>

namespace ogive {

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

}  // namespace ogive
