// The block-diagonal Jacobian B, and the diagonal blocks of the Gauss-Newton matrix.
//
// The weights are cut into consecutive blocks. With J_b the derivatives of f by block b's weights,
//
//   J = [J_1 J_2 ...],   B = diag(J_1, J_2, ...),   B'B = diag(J_1'J_1, J_2'J_2, ...).
//
// As with Pass, the caller owns the outputs, results do not depend on the threads, and a result
// of false means that X holds a NaN or an infinity.
#pragma once

#include <vector>

#include "passes.hpp"

namespace ogive {

// The sizes of a Bauer-Kohler network's blocks: one for each unit, and one for each module's bias.
std::vector<Index> unit_block_sizes(const Graph& graph);

class BlockJacobian {
 public:
  // The blocks cover the live weights: those past the frozen ones whose scale is not zero. Each
  // derivative is multiplied by its weight's scale. No scales means that all are one.
  // Throws std::invalid_argument unless the sizes are positive and add up to the live weights.
  BlockJacobian(const Graph& graph, std::vector<Index> sizes, std::vector<double> scales = {});

  const std::vector<Index>& sizes() const { return sizes_; }
  Index n_live() const { return first_weights_.back(); }
  Index n_gauss_newton_entries() const { return first_entries_.back(); }

  // Each J_b' in turn, with a row for each weight: out[w * stride + i] is row_scales[i] times the
  // derivative of f(i) by live weight w. Null row scales are all one.
  template <class T>
  bool blocks(const Pass<T>& pass, const T* row_scales, T* out, Index stride) const {
    const std::vector<T> scales(scales_.begin(), scales_.end());
    return pass.jacobian(row_scales, scales.empty() ? nullptr : scales.data(), out, stride);
  }

  // Where those values lie in B, as compressed sparse columns: the row of each value, and the
  // position of each column's first value, followed by the number of values.
  void sparsity(Index n_rows, std::int32_t* rows, std::int32_t* column_starts) const;

  // Each J_b' diag(precisions) J_b in turn, as a full square. Null precisions are all one.
  // The rows are taken a few at a time, so memory does not grow with them.
  bool gauss_newton(const Pass<double>& pass, const double* precisions, double* out) const;

 private:
  std::vector<Index> sizes_;
  std::vector<double> scales_;
  // Where each block starts among the live weights and in gauss_newton's output, then the totals.
  std::vector<Index> first_weights_{0}, first_entries_{0};
};

}  // namespace ogive
