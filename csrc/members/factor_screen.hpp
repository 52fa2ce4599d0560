// Screening the neurons that could be a product term's next factor.
//
// A candidate is phi(i) = multiplier(i) activation(bias + slope x(i)), with the gain that
// term_search.hpp defines. Each neuron is computed once, for all of the multipliers.
#pragma once

#include "../fit/problem.hpp"

namespace ogive {

// Neurons of one shape on one input.
struct FactorGrid {
  const double* x;
  Activation activation;
  double shape;
  double floor_share;  // of the multiplier's squared norm, which is the gain's floor
  Vector thetas;       // a bias and a slope for each neuron
};

// Arrays are contiguous, with the rows along the last axis.
struct FactorScreen {
  Index n_rows, n_multipliers, n_spanned;
  const double *multipliers, *residual, *spanned;
  std::vector<FactorGrid> grids;
  const bool* wanted;  // multipliers by grids
};

// For each multiplier and grid that is wanted: the best neuron's number, and its gain.
void screen_factors(const FactorScreen& screen, Index* best, double* gains, int threads);

}  // namespace ogive
