// The search for a greedy fit's next neuron.
//
// A candidate is phi(i) = multiplier(i) activation(theta . (1, x(i))). Its gain is the squared
// error that it removes when it joins the span of the orthonormal rows Q:
//
//   gain = (r . phi)^2 / (|phi|^2 - |Q phi|^2 + floor)
#pragma once

#include <vector>

#include "../kernels/layer.hpp"

namespace ogive {

// Arrays are contiguous, with the rows along the last axis.
struct TermSearch {
  Index n_rows, n_inputs, n_spanned;
  const double* inputs;      // inputs, rows
  const double* multiplier;  // rows
  const double* residual;    // rows; orthogonal to Q
  const double* spanned;     // Q: spanned, rows
  Activation activation;
  double shape;
  double floor;              // keeps a candidate from winning on a few rows
  double shortest, longest;  // limits on the length of theta without its bias
};

// Of the candidates so far, the best `n_kept` go on to climb their gain's gradient.
struct Heat {
  Index n_kept, n_steps;
};

// Screens the starts, which are the rows of `thetas`, and refines the best in place, heat by heat.
void search_terms(const TermSearch& search, const std::vector<Heat>& heats, Index n_starts,
                  double* thetas, double* gains, int threads);

}  // namespace ogive
