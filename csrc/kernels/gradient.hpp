// A gradient's sums over rows of delta * source, which are kept in `room` from tile to tile.
//
// Each weight has a vector of room. Most layers add their rows to it lane by lane, and add up the
// lanes at the end. A wide layer's vectors would not fit in the cache, and would cost as much to
// add up as a small batch. So its neurons go in the lanes, and each source has a row of sums.

constexpr Index kWideWeights = 256;

template <class T>
OGIVE_INLINE Index padded_width(const Layer& layer) {
  return round_up(layer.width, kPadOf<T>);
}

template <class T>
OGIVE_INLINE bool is_wide(const Layer& layer) {
  const bool fills_lanes = 5 * padded_width<T>(layer) <= 6 * layer.width;
  return layer.width * layer.stride >= kWideWeights && fills_lanes &&
         layer.stride == layer.n_sources && layer.activation < Activation::sum && kLanes<T> > 1;
}

template <class T>
OGIVE_INLINE T* room_of(const Layer& layer, T* room) {
  return room + layer.first_weight * kLanes<T>;
}

template <class T>
void add_wide_gradient(const Layer& layer, const Tile<T>& tile, T* deltas, T* room) {
  const Index stride = tile.stride, padded = padded_width<T>(layer);
  const Matrix<T> transposed{tile.scratch, stride, layer.width, padded};
  transpose<T>({deltas, layer.width, stride, stride}, transposed);
  for (Index k = 0, end; k < layer.n_sources; k = end) {  // over runs of consecutive values
    end = k + 1;
    while (end < layer.n_sources && layer.sources[end] == layer.sources[end - 1] + 1) ++end;
    const View<T> run{tile.values + layer.sources[k] * stride, end - k, stride, stride, 1};
    const Matrix<T> sums{room_of(layer, room) + k * padded, end - k, layer.width, padded};
    multiply_as<T, Write::add>(run, transposed, sums);
  }
}

// For a layer's first n sources, and its lambdas, whose slopes have been multiplied by the deltas.
template <class T>
OGIVE_INLINE void add_gradient(const Layer& layer, const Tile<T>& tile, Spaced<T> deltas, Index n,
                               T* room) {
  if (is_wide<T>(layer)) return add_wide_gradient(layer, tile, deltas.data, room);
  const Index stride = tile.stride, first = layer.first_value * stride;
  const Spaced<T> sums{room_of(layer, room), layer.stride * kLanes<T>};
  add_lane_dots<T>(deltas, Picked<T>{tile.values, stride, layer.sources}, sums, layer.width, n,
                   stride);
  for (Index j = 0; layer.activation == Activation::box_cox && j < layer.width; ++j) {
    T* sum = sums[j] + layer.n_sources * kLanes<T>;
    const T* slopes = tile.lambda_slopes + first + j * stride;
    for (Index r = 0; r < stride; r += kLanes<T>) store(sum, load(sum) + load(slopes + r));
  }
}

// Calls wide(layer) for each wide layer, and others(first weight, count) for the runs between them.
template <class T, class Wide, class Others>
OGIVE_INLINE void over_room(const Layout& layout, const Wide& wide, const Others& others) {
  Index first = 0;
  for (const Layer* layer = layout.layers; layer < layout.layers + layout.n_layers; ++layer) {
    if (!is_wide<T>(*layer)) continue;
    others(first, layer->first_weight - first);
    wide(*layer);
    first = layer->first_weight + layer->width * layer->stride;
  }
  others(first, layout.n_weights - first);
}

template <class T>
void start_gradient(const Layout& layout, T* room) {
  const auto wide = [&](const Layer& layer) {
    std::fill_n(room_of(layer, room), layer.n_sources * padded_width<T>(layer), T(0));
  };
  over_room<T>(layout, wide, [&](Index first, Index count) {
    std::fill_n(room + first * kLanes<T>, count * kLanes<T>, T(0));
  });
}

// sums[i] = the sum of the lanes of vector i.
template <class T>
void reduce(const T* lane_sums, Index n, T* sums) {
  constexpr int lanes = kLanes<T>;
  Index i = 0;
  for (; i + lanes <= n; i += lanes) {
    Vec<T> block[lanes];
    OGIVE_UNROLL
    for (int k = 0; k < lanes; ++k) block[k] = load(lane_sums + (i + k) * lanes);
    store(sums + i, sum_each<T>(block));
  }
  for (; i < n; ++i) sums[i] = sum_lanes<T>(load(lane_sums + i * lanes));
}

template <class T>
void finish_gradient(const Layout& layout, const T* room, T* gradient) {
  const auto wide = [&](const Layer& layer) {
    const Spaced<const T> sums{room + layer.first_weight * kLanes<T>, padded_width<T>(layer)};
    T* out = gradient + layer.first_weight;
    for (Index j = 0; j < layer.width; ++j) {
      for (Index k = 0; k < layer.n_sources; ++k) *out++ = sums[k][j];
    }
  };
  over_room<T>(layout, wide, [&](Index first, Index count) {
    reduce(room + first * kLanes<T>, count, gradient + first);
  });
}
