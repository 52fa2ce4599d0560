// Choosing a Gaussian process's hyperparameters: the greatest evidence times prior, by damped
// Newton steps on the average information.
#pragma once

#include "../fit/evidence.hpp"
#include "kernel_evidence.hpp"

namespace ogive {

// Precisions of Gaussian priors on the hyperparameters.
struct KernelPrior {
  double tie;       // gives the scales similar relevances
  double hold;      // keeps an input from being switched off too soon
  double warp;      // keeps a warp mild
  double additive;  // holds together the standard deviations of the sets of one kind
  std::vector<std::int32_t> kinds;  // for each set
  PureError pure_error;
};

struct KernelSearchOptions {
  Index block_rows, n_blocks;  // the evidence is that of so many blocks, taken as independent
  Index max_steps;
  double tolerance;    // a step that gains fewer nats is the last
  bool varying_noise;  // whether to try a noise that follows the fitted value
  std::function<bool()> should_stop;
};

struct KernelChoice {
  Vector theta;
  bool varying_noise;  // whether that was better
};

KernelChoice search_kernel(const KernelProblem& problem, const double* weights, const Vector& start,
                           const KernelPrior& prior, const KernelSearchOptions& options);

}  // namespace ogive
