// Lookup layers. Each neuron's weights are a table, and the layer's one source picks an entry.

// The entry that `index` picks in a table of `size`, or -1 if there is none.
template <class T>
OGIVE_INLINE Index entry_at(T index, Index size) {
  return index >= 0 && index < T(size) && T(Index(index)) == index ? Index(index) : -1;
}

// Calls body(neuron's place in the tile, its weight's number, row) for each entry that is picked.
template <class T, class Body>
OGIVE_INLINE void for_picked_entries(const Layer& layer, const Tile<T>& tile, const Body& body) {
  const T* indexes = tile.values + layer.sources[0] * tile.stride;
  for (Index r = 0; r < tile.stride; ++r) {
    const Index entry = entry_at(indexes[r], layer.stride);
    for (Index j = 0; entry >= 0 && j < layer.width; ++j) {
      body((layer.first_value + j) * tile.stride + r, layer.first_weight + j * layer.stride + entry,
           r);
    }
  }
}

template <class T>
void forward_lookup(const Layer& layer, const T* weights, const Tile<T>& tile) {
  std::fill_n(tile.values + layer.first_value * tile.stride, layer.width * tile.stride, T(0));
  for_picked_entries(layer, tile, [&](Index i, Index w, Index) { tile.values[i] = weights[w]; });
}

// A lookup is flat in its source, so only its weights have derivatives.
template <class T>
void backward_lookup(const Layer& layer, const Tile<T>& tile, T* lane_sums) {
  for_picked_entries(layer, tile,
                     [&](Index i, Index w, Index) { lane_sums[w * kLanes<T>] += tile.deltas[i]; });
}

// out = scale * d output / d one entry, for the tile's rows.
template <class T>
void lookup_jacobian(const Layer& layer, const Tile<T>& tile, Index neuron, Index entry, T scale,
                     T* out) {
  const T* indexes = tile.values + layer.sources[0] * tile.stride;
  const T* deltas = tile.deltas + (layer.first_value + neuron) * tile.stride;
  for (Index r = 0; r < tile.rows; ++r) out[r] = indexes[r] == T(entry) ? deltas[r] * scale : 0;
}

template <class T>
void lookup_tangent(const Layer& layer, const Tile<T>& tile, const T* direction, T* out) {
  for_picked_entries(layer, tile,
                     [&](Index i, Index w, Index r) { out[r] += tile.deltas[i] * direction[w]; });
}
