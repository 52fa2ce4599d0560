#include "predictor.hpp"

#include <cmath>
#include <stdexcept>

#include "../util/buffer.hpp"

namespace ogive {

namespace {

// Up to this many rows leave most of a tile's lanes idle, so they go one by one.
constexpr Index kFewRows = 2;

}  // namespace

Predictor::Predictor(std::shared_ptr<const Graph> graph, const double* weights)
    : graph_(std::move(graph)),
      weights_(weights, weights + graph_->n_weights()),
      transposed_(weights_.size() + kPad) {
  if (graph_->outputs().size() != 1) throw std::invalid_argument("a model has one output");
  const Layout& layout = graph_->layout();
  for (const Layer* layer = layout.layers; layer < layout.layers + layout.n_layers; ++layer) {
    for (Index w = 0; w < layer->width * layer->stride; ++w) {
      const Index neuron = w / layer->stride, source = w % layer->stride;
      const Index place =
          layer->activation == Activation::tree ? w : source * layer->width + neuron;
      transposed_[layer->first_weight + place] = weights[layer->first_weight + w];
    }
  }
}

bool Predictor::predict(const View<double>& X, int threads, double* out) const {
  if (X.rows > kFewRows) return Pass<double>{*graph_, weights_.data(), X, threads}.predict(out);
  thread_local Buffer memory;
  double* values = memory.get<double>(graph_->layout().n_values + kPad);
  bool finite = true;
  for (Index i = 0; i < X.rows; ++i) {
    values[0] = 1;
    for (Index j = 0; j < X.columns; ++j) {
      values[1 + j] = X.data[i * X.row_stride + j * X.column_stride];
      finite = finite && std::isfinite(values[1 + j]);
    }
    kernels().forward_row(graph_->layout(), transposed_.data(), values);
    out[i] = values[graph_->outputs()[0]];
  }
  return finite;
}

bool Predictor::input_gradient(const View<double>& X, int threads, double* out) const {
  return Pass<double>{*graph_, weights_.data(), X, threads}.input_gradient(out);
}

}  // namespace ogive
