// The marginal likelihood of a Gaussian process, and its gradient.
//
// The targets are normal with covariance
//
//   K = sum over s of amplitude(s) k(-|z(s, i) - z(s, j)|^2 / 2) + F F' + diag(noise)
//
// where z(s, i) holds the coordinates of row i at scale s, and F holds linear features.
#pragma once

#include "../kernels/layer.hpp"

namespace ogive {

// Arrays are contiguous, with the rows along the last axis.
struct KernelProblem {
  Index n_rows, n_scales, n_coordinates, n_features;
  const double* coordinates;     // scales, coordinates, rows
  const double* log_amplitudes;  // scales
  const double* features;        // features, rows
  const double* noise;           // rows
  const double* y;               // rows
  Activation kernel;             // k: exp or matern
};

// Derivatives of the cost, and each row's residual when it is left out.
struct KernelSlopes {
  double* coordinates;     // scales, coordinates, rows
  double* log_amplitudes;  // scales
  double* log_features;    // features: by the logarithm of a factor on each
  double* log_noise;       // rows
  double* left_out;        // rows
};

// The negative log evidence, or infinity if rounding has made K indefinite.
double gaussian_process_cost(const KernelProblem& problem, const KernelSlopes& slopes);

}  // namespace ogive
