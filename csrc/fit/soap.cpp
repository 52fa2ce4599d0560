#include "soap.hpp"

#include <cmath>

#include "../linalg/matrix.hpp"

namespace ogive {

namespace {

// The share of each step in Adam's running mean and mean square.
constexpr float kMeanShare = 0.1f, kSquareShare = 0.01f;
// With those shares, the mean is never more than this many root mean squares. Only a refresh can
// break that, by turning a large mean into a direction that has had none.
constexpr float kLongestStep = 2.5f;
// Between refreshes, so many gradients are added to the covariances, which then keep this share.
constexpr Index kGradientsPerRefresh = 4;
constexpr float kCovarianceKept = 0.9f;
// Added to a covariance, as a share of its trace, so that its factorisation is safe from rounding.
constexpr double kShift = 1e-6;
// A longer side is left as it is, since rotating it would cost more than the batch.
constexpr Index kLongestSide = 200;
// Inside this distance of zero, |w| is rounded off.
constexpr float kCorner = 0.01f;
// The least root mean square that a step is divided by.
constexpr float kLeastRoot = 1e-10f;

// Steps from a refresh of the eigenvectors to the next. They turn more slowly as the fit goes on.
Index refresh_interval(Index step) { return step < 10 ? 1 : std::min<Index>(10 + step / 50, 40); }

// Zero in place of a number so small that products of it would be subnormal, which are slow.
float flushed(float x, float least = 1e-15f) { return std::abs(x) < least ? 0 : x; }

template <class T, class Body>
void for_each_entry(const Matrix<T>& A, const Body& body) {
  for (Index i = 0; i < A.rows; ++i) {
    for (Index j = 0; j < A.columns; ++j) body(i, j);
  }
}

void copy(const Matrix<float>& from, const Matrix<float>& to) {
  std::copy_n(from.data, from.rows * from.stride, to.data);
}

}  // namespace

Soap::Side::Side(Index n) : rotates(n <= kLongestSide) {
  if (!rotates) return;
  covariance = memory[0].zeros<float>(n, n);
  rows = memory[1].zeros<float>(n, n);
  columns = memory[2].zeros<float>(n, n);
  for (Index i = 0; i < n; ++i) rows[i][i] = columns[i][i] = 1;
}

// One step of orthogonal iteration. It moves the vectors little, so the moments stay valid.
void Soap::Side::refresh() {
  if (!rotates) return;
  const Index n = rows.rows;
  double trace = 0;
  for (Index i = 0; i < n; ++i) trace += covariance[i][i];
  if (!(trace > 0)) return;
  const Matrix<float>& product = columns;  // whose memory is free until the end
  kernels().dense_f32.multiply(rows.view(), covariance, product, Write::assign);
  // The Gram matrix squares the spread of the eigenvalues, so it needs float64.
  const Dense next = memory[3].matrix(n, n), gram = memory[4].zeros(n, n);
  const double inverse = 1 / trace;
  for_each_entry(
      next, [&](Index i, Index j) { next[i][j] = product[i][j] * inverse + kShift * rows[i][j]; });
  for_each_entry(next, [&](Index i, Index j) {
    covariance[i][j] = flushed(covariance[i][j] * kCovarianceKept, 1e-25f);
  });
  add_row_gram(next, gram, 1);
  if (kernels().dense.cholesky(gram)) {
    solve_lower(gram, next, 1);
    for_each_entry(next, [&](Index i, Index j) { rows[i][j] = flushed(float(next[i][j])); });
  }
  kernels().dense_f32.transpose(rows, columns);
}

Soap::Block::Block(const Layer& layer)
    : first_weight(layer.first_weight),
      neurons(layer.width),
      sources(layer.stride),
      gradient(memory[0].zeros<float>(layer.width, layer.stride)),
      mean(memory[1].zeros<float>(layer.width, layer.stride)),
      square(memory[2].zeros<float>(layer.width, layer.stride)),
      half_rotated(memory[3].zeros<float>(layer.width, layer.stride)) {}

// G = P G Q', or P' G Q on the way back.
void Soap::Block::rotate(const Matrix<float>& G, bool back) {
  const auto multiply = kernels().dense_f32.multiply;
  const Matrix<float>&P = back ? neurons.columns : neurons.rows,
        &Q = back ? sources.rows : sources.columns;
  neurons.rotates ? multiply(P.view(), G, half_rotated, Write::assign) : copy(G, half_rotated);
  sources.rotates ? multiply(half_rotated.view(), Q, G, Write::assign) : copy(half_rotated, G);
}

void Soap::Block::add_covariances() {
  const ProductKernels<float>& dense = kernels().dense_f32;
  if (sources.rotates) {
    dense.multiply(gradient.transposed(), gradient, sources.covariance, Write::add);
  }
  if (neurons.rotates) {
    const Matrix<float> transposed = memory[4].matrix<float>(gradient.columns, gradient.rows);
    dense.transpose(gradient, transposed);
    dense.multiply(gradient.view(), transposed, neurons.covariance, Write::add);
  }
}

void Soap::Block::refresh() {
  rotate(mean, true);
  neurons.refresh();
  sources.refresh();
  rotate(mean, false);
}

// Replaces the gradient by the direction of a step, whose entries are about one in size.
void Soap::Block::direction(Index step) {
  rotate(gradient, false);
  // The mean square starts from zero, and this makes up for that.
  const float gain = 1 / (1 - std::pow(1 - kSquareShare, float(step + 1)));
  for_each_entry(gradient, [&](Index i, Index j) {
    const float g = flushed(gradient[i][j]);
    const float m = mean[i][j] + kMeanShare * (g - mean[i][j]);
    const float s = square[i][j] + kSquareShare * (g * g + kLeastRoot * kLeastRoot - square[i][j]);
    gradient[i][j] = m / std::max(std::sqrt(gain * s), std::abs(m) * (1 / kLongestStep));
    square[i][j] = s;
    mean[i][j] = flushed(m);
  });
  rotate(gradient, true);
}

Soap::Soap(const Graph& graph, const Vector& weights)
    : graph_(graph), weights_(weights.begin(), weights.end()) {
  for (Index l = 0; l < graph.layout().n_layers; ++l) {
    const Layer& layer = graph.layout().layers[l];
    if (layer.stride) blocks_.emplace_back(layer);
  }
}

void Soap::descend(const Batches& batches, int threads) {
  const Index rows = batches.X.rows / batches.n_steps;
  const std::vector<float> penalties(batches.penalties, batches.penalties + weights_.size());
  const float share = 1 / float(rows), decay = float(batches.decay);
  std::vector<float> sums(weights_.size());
  Pass<float> pass{graph_, weights_.data(), batches.X, threads};
  pass.X.rows = rows;
  for (Index step = 0; step < batches.n_steps; ++step, ++n_steps_) {
    const Index first = step * rows;
    pass.X.data = batches.X.data + first * batches.X.row_stride;
    double loss;
    pass.loss_and_gradient(batches.y + first, batches.precisions + first, loss, sums.data());
    const float rate = float(batches.rates[step]);
    const Index wait = next_refresh_ - n_steps_, interval = refresh_interval(n_steps_);
    const bool samples = wait % std::max<Index>(interval / kGradientsPerRefresh, 1) == 0;
    if (wait == 0) next_refresh_ += interval;
    for (Block& block : blocks_) {
      const Matrix<float>& G = block.gradient;
      const auto at = [&](Index i, Index j) { return block.first_weight + i * G.columns + j; };
      for_each_entry(G, [&](Index i, Index j) {
        const float weight = weights_[at(i, j)];
        const float pull = weight / std::max(std::abs(weight), kCorner);
        G[i][j] = flushed(sums[at(i, j)] * share + penalties[at(i, j)] * pull);
      });
      if (samples) block.add_covariances();
      if (wait == 0) block.refresh();
      block.direction(n_steps_);
      for_each_entry(G, [&](Index i, Index j) {
        float& weight = weights_[at(i, j)];
        weight = flushed(weight - rate * (G[i][j] + decay * weight));
      });
    }
  }
}

}  // namespace ogive
