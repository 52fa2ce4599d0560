// A penalised least-squares problem:
//
//   cost(w) = sum over rows of precision (f - y)^2 + ridge * sum over weights of (w / scale)^2
//
// With ridge = 1 this is twice the negative log posterior, and scale is a prior standard deviation.
// A weight whose scale is zero stays as it is. With groups, the scaled residuals are whitened
// first.
#pragma once

#include <functional>
#include <vector>

#include "../network/passes.hpp"
#include "random_intercepts.hpp"

namespace ogive {

using Vector = std::vector<double>;

struct Problem {
  const Graph& graph;
  View<double> X;
  const double* y;
  Vector precisions, scales;
  double ridge = 1;
  // The leading rows that stand for all in the curvature. The cost and gradient use every row.
  Index curvature_rows = X.rows;
  int threads = 1;
  // Called often, outside parallel regions. True asks for the best result so far. It may throw.
  std::function<bool()> should_stop = [] { return false; };

  Groups groups = {};
  // If set, this replaces the squares in the cost, and the precisions give only the curvature. It
  // takes each row's f, leaves there the slope of the cost by that f, and returns the rows' cost.
  std::function<double(double*)> row_costs = {};
  // If not empty: 1 for a weight that may not be negative, -1 for the reverse, and else 0.
  Vector signs = {};

  bool has_groups() const { return !groups.labels.empty(); }
  Pass<double> pass(const Vector& weights) const { return {graph, weights.data(), X, threads}; }
};

}  // namespace ogive
