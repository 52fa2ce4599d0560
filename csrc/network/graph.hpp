// A network as a checked list of layers. Every member, basis and fitted model is one of these.
#pragma once

#include <vector>

#include "../kernels/layer.hpp"

namespace ogive {

struct LayerSpec {
  Activation activation;
  Index width;
  Index n_sources;
  double shape;
};

class Graph {
 public:
  // `sources` holds each layer's in turn. Derivatives are those of the first output.
  // Throws std::invalid_argument unless every layer reads only values that come before it.
  Graph(Index n_inputs, const std::vector<LayerSpec>& specs, std::vector<std::int32_t> sources,
        std::vector<std::int32_t> outputs, Index n_frozen = 0);
  Graph(const Graph&) = delete;  // the layers point into sources_
  Graph& operator=(const Graph&) = delete;

  const Layout& layout() const { return layout_; }
  const std::vector<std::int32_t>& outputs() const { return outputs_; }
  Index n_inputs() const { return layout_.n_inputs; }
  Index n_weights() const { return layout_.n_weights; }
  Index n_frozen_weights() const { return n_frozen_weights_; }
  Index widest() const { return widest_; }

  // Whether the output is linear in the weights that are not frozen.
  bool is_linear() const {
    return layout_.n_layers == layout_.n_frozen + 1 &&
           layers_.back().activation == Activation::identity;
  }
  // Roughly the multiply-adds in one row's forward pass.
  Index cost() const { return layout_.n_weights + 16 * layout_.n_values; }

 private:
  void link_sole_readers(Index n_values);

  std::vector<std::int32_t> sources_, outputs_;
  std::vector<Layer> layers_;
  Layout layout_;
  Index n_frozen_weights_ = 0, widest_ = 1;
};

}  // namespace ogive
