// One row through a network, with a layer's neurons in the vector lanes.
//
// Each sum runs in the same order as in tile_pass.hpp, so the two agree to the last bit. Spare
// lanes read and write past a layer's end, so both arrays need kPad more entries than they hold.

template <int V>
OGIVE_INLINE void row_block(const Layer& layer, const double* weights, double* values, Index at) {
  Vec<double> sums[V] = {};
  const double* row = weights + layer.first_weight + at;
  for (Index k = 0; k < layer.n_sources; ++k, row += layer.width) {
    const Vec<double> source = splat(values[layer.sources[k]]);
    OGIVE_UNROLL
    for (int v = 0; v < V; ++v) sums[v] = sums[v] + load(row + v * kDoubles) * source;
  }
  OGIVE_UNROLL
  for (int v = 0; v < V; ++v) store(values + layer.first_value + at + v * kDoubles, sums[v]);
}

// `weights` holds each layer's matrix transposed, but for trees. `values` comes with the one and
// the inputs set.
inline void forward_row(const Layout& layout, const double* weights, double* values) {
  for (const Layer* at = layout.layers; at < layout.layers + layout.n_layers; ++at) {
    const Layer& layer = *at;
    double* own = values + layer.first_value;
    if (layer.stride == 0) {
      double lanes[kDoubles];
      pool(layer, sources_of(layer, values, 1), kDoubles, lanes);
      *own = lanes[0];
      continue;
    }
    if (layer.activation == Activation::lookup) {
      const Index entry = entry_at(values[layer.sources[0]], layer.stride);
      for (Index j = 0; j < layer.width; ++j) {
        own[j] = entry < 0 ? 0 : weights[layer.first_weight + entry * layer.width + j];
      }
      continue;
    }
    if (layer.activation == Activation::tree) {
      row_trees(layer, weights, values);
      continue;
    }
    Index j = 0;
    for (; j + 4 * kDoubles <= layer.width; j += 4 * kDoubles)
      row_block<4>(layer, weights, values, j);
    for (; j < layer.width; j += kDoubles) row_block<1>(layer, weights, values, j);
    activate<double>(layer.activation, layer.shape, own, nullptr, j);
    for (j = 0; layer.activation == Activation::box_cox && j < layer.width; ++j) {
      double lanes[kDoubles];
      store(lanes, splat(own[j]));
      const double k = weights[layer.first_weight + layer.n_sources * layer.width + j];
      box_cox<double>(k, lanes, nullptr, nullptr, kDoubles);
      own[j] = lanes[0];
    }
  }
}
