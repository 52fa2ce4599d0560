// The Gauss-Newton matrix of a Problem, H = S S' + shift I, in units of the weights' scales.
//
// S(w, i) = scale(w) sqrt(precision(i)) df(i) / dw, over the live weights: those with a scale.
// With more live weights than rows, the smaller S'S is factored instead (Woodbury's identity).
#pragma once

#include "../util/buffer.hpp"
#include "problem.hpp"

namespace ogive {

class Curvature {
 public:
  explicit Curvature(const Problem& problem) : problem_(problem) {}

  void linearise(const Vector& weights);

  // Catches up, at the same weights, with new scales and with precisions that all grew by `gain`.
  void rescale(const Vector& weights, double gain);

  // False if rounding has made H indefinite. Everything below uses the last factorisation.
  // Weights that are `pinned` get so much curvature that they take no part in a solution.
  bool factor(double shift, const std::vector<bool>& pinned = {});

  // x = scales H^-1 scales x, for one entry per weight.
  void solve(double* x);

  // The rest need a shift of 1, at which H is the posterior precision.
  double log_determinant() const;

  // How far the data determine each weight: 1 - H^-1(w, w).
  void determination(Vector& gamma);

  // Each of the first n rows' influence on its own fitted value.
  void leverages(const Vector& weights, Index n, double* out);

  // Replaces each of `count` vectors z, by scales R z where R R' = H^-1. A vector has entries for
  // the last `size` weights, which include all of the live ones.
  void root_times(double* vectors, Index count, Index size);

  double largest_diagonal() const;

 private:
  Dense whitened(const Vector& weights, Index first_row, Index rows);
  Index chunk_rows() const;
  Index n_live() const { return Index(live_.size()); }

  const Problem& problem_;
  std::vector<Index> live_;
  Vector scales_, roots_;
  bool by_rows_ = false;
  double shift_ = 0;
  Dense whitened_{}, gram_{}, factor_{};
  Buffer whitened_memory_, gram_memory_, factor_memory_, inverse_memory_, vector_memory_[2];
};

}  // namespace ogive
