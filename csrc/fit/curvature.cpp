#include "curvature.hpp"

#include <cmath>

#include "../linalg/matrix.hpp"

namespace ogive {

namespace {

// Rows of S formed at a time: a strip of them stays in the first-level cache.
constexpr Index kChunkRows = 256;
constexpr double kRounding = 1e-12;  // a relative difference that only rounding explains
constexpr double kPinning = 1e20;

}  // namespace

Dense Curvature::whitened(const Vector& weights, Index first_row, Index rows) {
  const Dense S = whitened_memory_.matrix(n_live(), rows);
  Pass<double> pass = problem_.pass(weights);
  pass.X.data += first_row * pass.X.row_stride;
  pass.X.rows = rows;
  pass.jacobian(roots_.data() + first_row, scales_.data(), S.data, S.stride);
  if (problem_.has_groups()) {
    Whitener whitener(problem_.groups, roots_.data(), rows);
    for (Index w = 0; w < S.rows; ++w) whitener.apply(S[w]);
  }
  problem_.should_stop();
  return S;
}

// A group's rows must be whitened together.
Index Curvature::chunk_rows() const {
  return problem_.has_groups() ? problem_.curvature_rows : kChunkRows;
}

void Curvature::linearise(const Vector& weights) {
  const Index n = problem_.curvature_rows;
  const double share = double(problem_.X.rows) / double(n);
  if (problem_.graph.is_linear() && gram_.data) {
    // S does not depend on the weights, so it can be rescaled if the rows still count alike.
    const auto gain = [&](Index i) {
      return share * problem_.precisions[i] / roots_[i] / roots_[i];
    };
    Index alike = 0;
    while (alike < n && std::abs(gain(alike) / gain(0) - 1) < kRounding) ++alike;
    if (alike == n && !by_rows_) return rescale(weights, gain(0));
    if (alike == n && std::abs(gain(0) - 1) < kRounding && scales_ == problem_.scales) return;
  }
  scales_ = problem_.scales;
  live_.clear();
  for (Index w = problem_.graph.n_frozen_weights(); w < Index(scales_.size()); ++w) {
    if (scales_[w] != 0) live_.push_back(w);
  }
  roots_.resize(n);
  for (Index i = 0; i < n; ++i) roots_[i] = std::sqrt(share * problem_.precisions[i]);

  by_rows_ = n_live() > n && problem_.signs.empty();
  if (by_rows_) {
    whitened_ = whitened(weights, 0, n);
    gram_ = gram_memory_.zeros(n, n);
    column_gram(whitened_, gram_, false, problem_.threads);
    return;
  }
  gram_ = gram_memory_.zeros(n_live(), n_live());
  for (Index first = 0; first < n; first += chunk_rows()) {
    add_row_gram(whitened(weights, first, std::min(chunk_rows(), n - first)), gram_,
                 problem_.threads);
  }
}

void Curvature::rescale(const Vector& weights, double gain) {
  if (by_rows_) return linearise(weights);
  Vector ratios(n_live());
  for (Index i = 0; i < n_live(); ++i) {
    const double before = scales_[live_[i]];
    ratios[i] = before == 0 ? 0 : std::sqrt(gain) * problem_.scales[live_[i]] / before;
  }
  for (Index i = 0; i < n_live(); ++i) {
    double* row = gram_[i];
    for (Index j = i; j < n_live(); ++j) row[j] *= ratios[i] * ratios[j];
  }
  for (double& root : roots_) root *= std::sqrt(gain);
  scales_ = problem_.scales;
}

bool Curvature::factor(double shift, const std::vector<bool>& pinned) {
  const Index n = gram_.rows;
  shift_ = shift;
  factor_ = factor_memory_.matrix(n, n);
  std::copy_n(gram_.data, n * gram_.stride, factor_.data);
  for (Index i = 0; i < n; ++i) factor_[i][i] += shift;
  for (Index i = 0; i < n && !pinned.empty(); ++i) {
    if (pinned[live_[i]]) factor_[i][i] *= kPinning;
  }
  return kernels().dense.cholesky(factor_);
}

void Curvature::solve(double* x) {
  const DenseKernels& dense = kernels().dense;
  const Dense b = vector_memory_[0].matrix(1, n_live());
  for (Index i = 0; i < n_live(); ++i) b.data[i] = x[live_[i]] * scales_[live_[i]];
  if (by_rows_) {  // H^-1 b = (b - S (S'S + shift I)^-1 S'b) / shift
    const Dense t = vector_memory_[1].matrix(1, gram_.rows);
    dense.multiply(b.view(), whitened_, t, Write::assign);
    dense.solve(factor_, t.data);
    for (Index i = 0; i < t.columns; ++i) t.data[i] = -t.data[i];
    dense.add_dots(t, whitened_, b);
    for (Index i = 0; i < n_live(); ++i) b.data[i] /= shift_;
  } else {
    dense.solve(factor_, b.data);
  }
  std::fill_n(x, scales_.size(), 0.0);
  for (Index i = 0; i < n_live(); ++i) x[live_[i]] = b.data[i] * scales_[live_[i]];
}

double Curvature::log_determinant() const { return ogive::log_determinant(factor_); }

void Curvature::determination(Vector& gamma) {
  Dense solved;
  if (by_rows_) {
    solved = inverse_memory_.matrix(gram_.rows, n_live());
    for (Index w = 0; w < n_live(); ++w) {
      for (Index i = 0; i < solved.rows; ++i) solved[i][w] = whitened_[w][i];
    }
    solve_lower(factor_, solved, problem_.threads);
  } else {
    solved = inverse_factor(factor_, inverse_memory_);
  }
  double* squares = vector_memory_[0].get<double>(n_live());
  column_squares(solved, squares);
  gamma.assign(scales_.size(), 0);
  for (Index i = 0; i < n_live(); ++i) {
    gamma[live_[i]] = std::max(by_rows_ ? squares[i] : 1 - squares[i], 0.0);
  }
}

void Curvature::leverages(const Vector& weights, Index n, double* out) {
  if (by_rows_) {
    double* squares = vector_memory_[0].get<double>(gram_.rows);
    column_squares(inverse_factor(factor_, inverse_memory_), squares);
    for (Index i = 0; i < n; ++i) out[i] = 1 - squares[i];
  }
  for (Index first = 0; !by_rows_ && first < n; first += chunk_rows()) {
    const Dense S =
        whitened(weights, first, std::min(chunk_rows(), problem_.curvature_rows - first));
    const Dense wanted = S.block(0, 0, S.rows, std::min(S.columns, n - first));
    solve_lower(factor_, wanted, problem_.threads);
    column_squares(wanted, out + first);
  }
  const double share = double(problem_.curvature_rows) / double(problem_.X.rows);
  for (Index i = 0; i < n; ++i) out[i] *= share;
}

// If H = U'U, then R = U^-1. If instead S'S + I = U'U, then R = I - S U^-1 (U' + I)^-1 S', which is
// Andrews' square root from Kalman filtering.
void Curvature::root_times(double* vectors, Index count, Index size) {
  const auto multiply = kernels().dense.multiply;
  const Index first = Index(scales_.size()) - size, n = gram_.rows;
  Buffer memory[4];
  const Dense Z = memory[0].matrix(n_live(), count), product = memory[1].matrix(n, count);
  for (Index i = 0; i < n_live(); ++i) {
    for (Index k = 0; k < count; ++k) Z[i][k] = vectors[k * size + live_[i] - first];
  }
  const View<double> inverse = inverse_factor(factor_, inverse_memory_).transposed();
  if (by_rows_) {
    const Dense T = memory[2].matrix(n, count), shifted = memory[3].matrix(n, n);
    std::copy_n(factor_.data, n * factor_.stride, shifted.data);
    for (Index i = 0; i < n; ++i) shifted[i][i] += 1;
    multiply(whitened_.transposed(), Z, T, Write::assign);
    solve_lower(shifted, T, problem_.threads);
    multiply(inverse, T, product, Write::assign);
    multiply(whitened_.view(), product, Z, Write::subtract);
  } else {
    multiply(inverse, Z, product, Write::assign);
  }
  const Dense& result = by_rows_ ? Z : product;
  std::fill_n(vectors, count * size, 0.0);
  for (Index i = 0; i < n_live(); ++i) {
    for (Index k = 0; k < count; ++k) {
      vectors[k * size + live_[i] - first] = result[i][k] * scales_[live_[i]];
    }
  }
}

double Curvature::largest_diagonal() const {
  double largest = 0;
  for (Index i = 0; i < gram_.rows; ++i) largest = std::max(largest, gram_[i][i]);
  return largest;
}

}  // namespace ogive
