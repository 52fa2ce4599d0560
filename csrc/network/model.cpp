#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ogive {

namespace {

constexpr Index kChunkRows = 4096;  // whose targets are in memory at a time
constexpr double kLargestExponent = 700;

void softmax(std::vector<double>& z) {
  const double largest = *std::max_element(z.begin(), z.end());
  double total = 0;
  for (double& value : z) total += value = std::exp(value - largest);
  for (double& value : z) value /= total;
}

}  // namespace

Model::Model(std::vector<std::shared_ptr<const Predictor>> targets, std::optional<Readout> readout)
    : targets_(std::move(targets)), readout_(std::move(readout)) {}

void Model::evaluate(const View<double>& X, Index first, Index count, bool gradient, int threads,
                     double* out) const {
  if (!readout_) return evaluate_separate(X, first, count, gradient, threads, out);
  for (Index row = 0; row < X.rows; row += kChunkRows) {
    View<double> rows = X;
    rows.data += row * X.row_stride;
    rows.rows = std::min(kChunkRows, X.rows - row);
    evaluate_readout(rows, readout_->first + first, count, gradient, threads,
                     out + row * count * (gradient ? X.columns : 1));
  }
}

void Model::evaluate_separate(const View<double>& X, Index first, Index count, bool gradient,
                              int threads, double* out) const {
  const auto method = gradient ? &Predictor::input_gradient : &Predictor::predict;
  if (count == 1) {
    (*targets_[first].*method)(X, threads, out);
    return;
  }
  const Index width = gradient ? X.columns : 1;
  std::vector<double> own(X.rows * width);
  for (Index k = 0; k < count; ++k) {
    (*targets_[first + k].*method)(X, threads, own.data());
    for (Index i = 0; i < X.rows; ++i)
      std::copy_n(&own[i * width], width, out + (i * count + k) * width);
  }
}

void Model::evaluate_chain(const View<double>& X, int threads, double* values,
                           double* slopes) const {
  const Index n = Index(targets_.size()), d = X.columns, width = d + n;
  for (Index i = 0; i < X.rows; ++i) {
    for (Index j = 0; j < d; ++j)
      values[i * width + j] = X.data[i * X.row_stride + j * X.column_stride];
  }
  std::vector<double> own(X.rows * width);
  for (Index k = 0; k < n; ++k) {
    const View<double> reads{values, X.rows, targets_[k]->graph().n_inputs(), width, 1};
    targets_[k]->predict(reads, threads, own.data());
    for (Index i = 0; i < X.rows; ++i) values[i * width + d + k] = own[i];
    if (!slopes) continue;
    targets_[k]->input_gradient(reads, threads, own.data());
    for (Index i = 0; i < X.rows; ++i) {
      const double* partials = &own[i * reads.columns];
      double* row = slopes + i * n * d;
      std::copy_n(partials, d, row + k * d);
      for (Index parent = 0; parent < reads.columns - d; ++parent) {
        for (Index j = 0; j < d; ++j) row[k * d + j] += partials[d + parent] * row[parent * d + j];
      }
    }
  }
}

void Model::evaluate_readout(const View<double>& X, Index first, Index count, bool gradient,
                             int threads, double* out) const {
  const Readout& head = *readout_;
  const Index n = Index(targets_.size()), d = X.columns;
  std::vector<double> values(X.rows * (d + n)), slopes(gradient * X.rows * n * d);
  evaluate_chain(X, threads, values.data(), gradient ? slopes.data() : nullptr);

  // A softmax reads every class, whichever are asked for.
  const bool coupled = head.link == Link::softmax;
  const Index start = coupled ? 0 : first;
  const Index size = coupled ? Index(head.weights.size()) / (1 + n) : count;
  const auto weights = [&](Index m) { return &head.weights[(start + m) * (1 + n)]; };
  std::vector<double> linked(size), average(n);  // of the classes' weights, by their probabilities
  for (Index i = 0; i < X.rows; ++i) {
    for (Index m = 0; m < size; ++m) {
      const double* w = weights(m);
      const double z = std::inner_product(w + 1, w + 1 + n, &values[i * (d + n) + d], w[0]);
      linked[m] = head.link == Link::exp ? std::exp(std::min(z, kLargestExponent)) : z;
    }
    if (coupled) softmax(linked);
    for (Index k = 0; coupled && gradient && k < n; ++k) {
      average[k] = 0;
      for (Index m = 0; m < size; ++m) average[k] += linked[m] * weights(m)[1 + k];
    }
    for (Index m = first - start; m < first - start + count; ++m) {
      const double y = linked[m] - head.shift;
      if (!gradient) {
        *out++ = std::clamp(y, head.low, head.high);
        continue;
      }
      const bool inside = y >= head.low && y <= head.high;
      const double slope = inside * (head.link == Link::identity ? 1 : linked[m]);
      std::fill_n(out, d, 0.0);
      for (Index k = 0; k < n; ++k) {
        const double factor = slope * (weights(m)[1 + k] - average[k]);
        for (Index j = 0; j < d; ++j) out[j] += factor * slopes[(i * n + k) * d + j];
      }
      out += d;
    }
  }
}

}  // namespace ogive
