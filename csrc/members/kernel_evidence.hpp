// The marginal likelihood of a Gaussian process, and its derivatives by the hyperparameters.
//
// The targets are normal with covariance
//
//   K = sum over s of amplitude(s) k(-|z(s, i) - z(s, j)|^2 / 2) + 1 + F F' + diag(noise / weight)
//
// Coordinate c of z(s, i) is scale(s, c) times a Box-Cox warp of row i's input c. F holds the
// additive features, each times the standard deviation of its set. Rows of one group also share
// some noise.
#pragma once

#include "../fit/problem.hpp"
#include "covariance.hpp"

namespace ogive {

// The position of each hyperparameter in one vector. All but the lambdas are logarithms.
struct Hyperparameters {
  Index n_scales, n_inputs, n_sets;

  Index scale(Index s, Index c) const { return s * n_inputs + c; }
  Index lambda(Index c) const { return scale(n_scales, c); }
  Index amplitude(Index s) const { return lambda(n_inputs) + s; }
  Index additive(Index set) const { return amplitude(n_scales) + set; }
  Index noise() const { return additive(n_sets); }
  Index size() const { return noise() + 1; }
};

struct KernelProblem {
  Hyperparameters at;
  Activation kernel;         // k: exp or matern
  View<double> inputs;       // inputs by rows
  View<double> features;     // features by rows
  const std::int32_t* sets;  // for each feature
  const double* y;
  Groups groups;  // whose variance is in units of the noise
};

// For the n rows from `first` on.
class KernelEvidence {
 public:
  using Scratch = Buffer[5];  // which blocks that are used in turn may share

  KernelEvidence(const KernelProblem& problem, Index first, Index n, Scratch& scratch);

  // The negative log evidence, or infinity if rounding has made K indefinite.
  double cost(const Vector& theta, const double* weights);

  // At the last point whose cost was taken, once. Adds to the gradient, and gives each row's
  // residual when it is left out. `roots` is rows by hyperparameters, and becomes R, where R'R / 2
  // is the average information (Gilmour and others, 1995). That stands for the cost's Hessian.
  void derivatives(const Vector& theta, double* gradient, const Dense& roots, double* left_out);

 private:
  // A row of F: its standard deviation is exp(power * theta[owner]).
  struct Feature {
    Index owner;
    double power;
  };
  struct Scale {
    Points points;
    Dense values, slopes;  // of k; for the exponential these are one matrix
    Buffer memory[2];
  };

  void add_scale(const Vector& theta, Index s);
  void by_scale(const Vector& theta, Index s, double* gradient, const Dense& directions);

  const KernelProblem& problem_;
  const Index first_, n_;
  Scratch& scratch_;
  std::vector<Feature> features_;
  std::vector<Scale> scales_;
  Vector noise_, a_;  // a = K^-1 y
  Dense raw_features_, F_, warped_, warp_slopes_, K_, W_;
  Buffer memory_[6];
};

}  // namespace ogive
