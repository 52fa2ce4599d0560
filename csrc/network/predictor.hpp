// A graph with fixed weights: one target of a fitted model.
#pragma once

#include <memory>
#include <vector>

#include "passes.hpp"

namespace ogive {

class Predictor {
 public:
  // The graph must have one output. The weights are copied.
  Predictor(std::shared_ptr<const Graph> graph, const double* weights);

  const Graph& graph() const { return *graph_; }

  // As in Pass. A row gets the same value alone as in a batch, to the last bit.
  bool predict(const View<double>& X, int threads, double* out) const;
  bool input_gradient(const View<double>& X, int threads, double* out) const;

 private:
  std::shared_ptr<const Graph> graph_;
  std::vector<double> weights_, transposed_;
};

}  // namespace ogive
