#include "soap.hpp"

#include <cmath>

#include "../linalg/matrix.hpp"

namespace ogive {

namespace {

// The share of each step in Adam's running mean and mean square.
constexpr double kMeanShare = 0.1, kSquareShare = 0.01;
// Steps between refreshes of the eigenvectors, and the share of the covariances that each one
// keeps.
constexpr Index kRefreshSteps = 10;
constexpr double kCovarianceKept = 0.9;
// Added to a covariance, as a share of its trace, so that its factorisation is safe from rounding.
constexpr double kShift = 1e-6;
// A longer side is left as it is, since rotating it would cost more than the batch.
constexpr Index kLongestSide = 200;
// Inside this distance of zero, |w| is rounded off.
constexpr double kCorner = 0.01;

template <class Body>
void for_each_entry(const Dense& A, const Body& body) {
  for (Index i = 0; i < A.rows; ++i) {
    for (Index j = 0; j < A.columns; ++j) body(i, j);
  }
}

void copy(const Dense& from, const Dense& to) {
  std::copy_n(from.data, from.rows * from.stride, to.data);
}

}  // namespace

Soap::Side::Side(Index n) : rotates(n <= kLongestSide) {
  if (!rotates) return;
  covariance = memory[0].zeros(n, n);
  rows = memory[1].zeros(n, n);
  columns = memory[2].zeros(n, n);
  for (Index i = 0; i < n; ++i) rows[i][i] = columns[i][i] = 1;
}

// One step of orthogonal iteration. It moves the vectors little, so the moments stay valid.
void Soap::Side::refresh() {
  if (!rotates) return;
  const DenseKernels& dense = kernels().dense;
  const Index n = rows.rows;
  double trace = 0;
  for (Index i = 0; i < n; ++i) trace += covariance[i][i];
  const Dense next = memory[3].matrix(n, n), gram = memory[4].zeros(n, n);
  dense.multiply(rows.view(), covariance, next, Write::assign);
  for_each_entry(next, [&](Index i, Index j) {
    next[i][j] = next[i][j] / trace + kShift * rows[i][j];
    covariance[i][j] *= kCovarianceKept;
  });
  add_row_gram(next, gram, 1);
  if (!dense.cholesky(gram)) return;
  dense.solve_lower(gram, next, false);
  for_each_entry(next, [&](Index i, Index j) { rows[i][j] = columns[j][i] = next[i][j]; });
}

Soap::Block::Block(const Layer& layer)
    : first_weight(layer.first_weight),
      neurons(layer.width),
      sources(layer.stride),
      gradient(memory[0].zeros(layer.width, layer.stride)),
      mean(memory[1].zeros(layer.width, layer.stride)),
      square(memory[2].zeros(layer.width, layer.stride)),
      half_rotated(memory[3].zeros(layer.width, layer.stride)) {}

// G = P G Q', or P' G Q on the way back.
void Soap::Block::rotate(const Dense& G, bool back) {
  const auto multiply = kernels().dense.multiply;
  const Dense &P = back ? neurons.columns : neurons.rows,
              &Q = back ? sources.rows : sources.columns;
  neurons.rotates ? multiply(P.view(), G, half_rotated, Write::assign) : copy(G, half_rotated);
  sources.rotates ? multiply(half_rotated.view(), Q, G, Write::assign) : copy(half_rotated, G);
}

// Replaces the gradient by the direction of a step, whose entries are about one in size.
void Soap::Block::direction(Index step) {
  const DenseKernels& dense = kernels().dense;
  if (sources.rotates)
    dense.multiply(gradient.transposed(), gradient, sources.covariance, Write::add);
  if (neurons.rotates) {
    const Dense transposed = memory[4].matrix(gradient.columns, gradient.rows);
    for_each_entry(gradient, [&](Index i, Index j) { transposed[j][i] = gradient[i][j]; });
    dense.multiply(gradient.view(), transposed, neurons.covariance, Write::add);
  }
  if (step < kRefreshSteps || step % kRefreshSteps == 0) {
    rotate(mean, true);
    neurons.refresh();
    sources.refresh();
    rotate(mean, false);
  }
  rotate(gradient, false);
  const double filled = 1 - std::pow(1 - kSquareShare, double(step + 1));  // of the mean square
  for_each_entry(gradient, [&](Index i, Index j) {
    double& g = gradient[i][j];
    mean[i][j] += kMeanShare * (g - mean[i][j]);
    square[i][j] += kSquareShare * (g * g - square[i][j]);
    g = mean[i][j] * std::sqrt(filled / (square[i][j] + 1e-20));
  });
  rotate(gradient, true);
}

Soap::Soap(const Graph& graph, Vector weights) : graph_(graph), weights_(std::move(weights)) {
  for (Index l = 0; l < graph.layout().n_layers; ++l) {
    const Layer& layer = graph.layout().layers[l];
    if (layer.stride) blocks_.emplace_back(layer);
  }
}

void Soap::descend(const Batches& batches, int threads) {
  const Index rows = batches.X.rows / batches.n_steps;
  std::vector<float> rounded(weights_.size()), sums(weights_.size());
  Pass<float> pass{graph_, rounded.data(), batches.X, threads};
  pass.X.rows = rows;
  for (Index step = 0; step < batches.n_steps; ++step, ++n_steps_) {
    std::copy(weights_.begin(), weights_.end(), rounded.begin());
    const Index first = step * rows;
    pass.X.data = batches.X.data + first * batches.X.row_stride;
    double loss;
    pass.loss_and_gradient(batches.y + first, batches.precisions + first, loss, sums.data());
    for (Block& block : blocks_) {
      const Dense& G = block.gradient;
      const auto at = [&](Index i, Index j) { return block.first_weight + i * G.columns + j; };
      for_each_entry(G, [&](Index i, Index j) {
        const double pull = std::min(std::max(weights_[at(i, j)] * (1 / kCorner), -1.0), 1.0);
        G[i][j] = sums[at(i, j)] * (1 / double(rows)) + batches.penalties[at(i, j)] * pull;
      });
      block.direction(n_steps_);
      for_each_entry(G, [&](Index i, Index j) {
        double& weight = weights_[at(i, j)];
        weight -= batches.rates[step] * (G[i][j] + batches.decay * weight);
      });
    }
  }
}

}  // namespace ogive
