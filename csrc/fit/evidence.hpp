// MacKay's evidence framework: descend on the weights, re-estimate the prior and the noise, repeat.
#pragma once

#include <limits>

#include "likelihood.hpp"
#include "problem.hpp"

namespace ogive {

// Prior variances are shared in groups. Starting from v = base, each level in turn sets
//
//   v *= (sum of w^2 / v + strength) / (sum of gamma + strength)
//
// with sums over the weight's group, where gamma is how far the data determine a weight.
// These are the graph's last `n_weights`. groups and strengths are levels by weights. A group of -1
// leaves v as it is.
struct Hyperprior {
  const double* base;
  const std::int32_t* groups;
  const double* strengths;
  Index n_weights, n_levels, n_groups;
};

// What replicates say of the noise's variance.
struct PureError {
  double variance = 0;
  double freedom = 0;  // the rows that it counts as, in estimating the noise and in the evidence
  double least = 0;    // a bound, since lack of fit can only add to it
};

struct EvidenceOptions {
  Index rounds = 0;       // of one update and one descent
  Index warm_up = 0;      // descents before the first update
  Index steps = 2;        // of Levenberg-Marquardt in a descent
  double least_gain = 0;  // a step that gains fewer nats ends its descent
  double noise = 0.1;     // the variance to start from
  double damping = 1;     // to start from; a linear member needs none
  double count = 0;       // how many independent rows the sample weights amount to
  PureError pure_error;
  // The evidence of a rival. A fit stops early if it would not catch up at its present pace.
  double bar = -std::numeric_limits<double>::infinity();
  double tolerance = 0;             // a round that moves the evidence by fewer nats is the last
  double rows_per_weight = 1;       // that each determined weight takes from the noise estimate
  Index leverage_rows = 0;          // the leading rows whose leverages are wanted
  bool learns_noise = true;         // false for a likelihood with no dispersion
  bool varying_noise = true;        // whether the noise may follow the fitted value
  bool settled = false;             // the start is a finished fit, so the noise may vary at once
  const double* offsets = nullptr;  // for each row: what the likelihood sees added to f
  // Replaces Levenberg-Marquardt: returns weights that cost less.
  std::function<Vector(const Problem&, const Vector&)> descend;
};

struct EvidenceFit {
  Vector weights, scales;
  Vector gamma;               // how far the data determine each weight, from 0 to 1
  Vector fitted, precisions;  // for each row
  Vector leverages;           // of the leading rows
  double noise;
  double n_determined;  // the sum of gamma
  double n_variances;   // how many of the finest groups the data determine
  double unevenness;    // the variance over the rows of the logarithm of the noise
  double evidence;      // a logarithm; minus infinity if the fit failed
  Index rounds;
};

// The problem gives the rows' weights as precisions, the scales to start from, and the groups'
// variance in units of the noise.
EvidenceFit fit_by_evidence(Problem problem, const Likelihood& likelihood, Vector start,
                            const Hyperprior& hyperprior, const EvidenceOptions& options);

// The Laplace approximation at `weights`. Each of `count` vectors, for the last `size` weights, is
// multiplied by a square root of the posterior covariance. So a standard normal vector becomes a
// draw from the posterior, less its mean. False if the posterior is singular.
bool laplace(const Problem& problem, const Vector& weights, double* vectors, Index count,
             Index size);

}  // namespace ogive
