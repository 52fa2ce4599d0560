// One tile of rows through a network, forward and backward.

// Columns of X lie too far apart for the processor to fetch them early by
// itself.
constexpr Index kColumnsAhead = 4;

// Copies rows of X into the tile, repeating the last row in spare lanes. False if any is not
// finite.
template <class T>
bool load_tile(const View<T>& X, Index first_row, const Tile<T>& tile) {
  constexpr int lanes = kLanes<T>;
  const Index stride = tile.stride, d = X.columns, step = X.column_stride, pitch = X.row_stride;
  const Index n_rows = tile.rows, whole = n_rows / lanes * lanes;
  const T* rows = X.data + first_row * pitch;
  T* inputs = tile.values + stride;
  for (Index r = 0; r < stride; r += lanes) store(inputs - stride + r, splat(T(1)));
  Bits<T> poison{};
  const auto put = [&](Index j, Index r, Vec<T> x) {
    store(inputs + j * stride + r, x);
    poison |= bit_cast<Bits<T>>(x - x);
  };
  for (Index j = 0; pitch == 1 && j < d; ++j) {
    const T *column = rows + j * step, *later = rows + std::min(j + kColumnsAhead, d - 1) * step;
    for (Index r = 0; r < whole; r += lanes) {
      prefetch(later + r);
      put(j, r, load(column + r));
    }
  }
  for (Index r = pitch == 1 ? whole : 0; r < stride; r += lanes) {
    const T* row = rows + r * pitch;
    Index j = 0;
    if (r < whole && step == 1) {
      // In a contiguous matrix a vector may run on into later rows, as long as they exist.
      const bool run_on = pitch == d && (X.rows - first_row - r - lanes) * d >= lanes;
      for (; run_on ? j < d : j + lanes <= d; j += lanes) {
        Vec<T> block[lanes];
        OGIVE_UNROLL
        for (int i = 0; i < lanes; ++i) block[i] = load(row + i * pitch + j);
        transpose<T>(block);
        OGIVE_UNROLL
        for (int i = 0; i < lanes; ++i) {
          if (j + i < d) put(j + i, r, block[i]);
        }
      }
    }
    for (const Index last = n_rows - 1 - r; j < d; ++j) {
      T column[lanes];
      for (Index i = 0; i < lanes; ++i) column[i] = row[std::min(i, last) * pitch + j * step];
      put(j, r, load(column));
    }
  }
  return sum_lanes<T>(bit_cast<Vec<T>>(poison)) == 0;
}

// The Box-Cox parameter of neuron j.
template <class T>
OGIVE_INLINE T lambda_of(const Layer& layer, const T* weights, Index j) {
  return weights[layer.first_weight + (j + 1) * layer.stride - 1];
}

template <class T>
OGIVE_INLINE Picked<T> sources_of(const Layer& layer, T* values, Index stride) {
  return {values, stride, layer.sources};
}

// out = the sum or the product of a weightless layer's sources, leaving out the one at `skip`.
template <class T>
OGIVE_INLINE void pool(const Layer& layer, Picked<T> sources, Index length, T* out,
                       Index skip = -1) {
  const bool product = layer.activation == Activation::product;
  for (Index r = 0; r < length; r += kLanes<T>) store(out + r, splat(T(product)));
  for (Index k = 0; k < layer.n_sources; ++k) {
    const T* source = sources[k];
    for (Index r = 0; k != skip && r < length; r += kLanes<T>) {
      store(out + r, product ? load(out + r) * load(source + r) : load(out + r) + load(source + r));
    }
  }
}

// With enough registers, the logistic function is applied before the sums leave them.
constexpr bool kFusesLogistic = kRegisters > 16;

// Sums that start from each neuron's bias, which saves multiplying it by the constant one.
// A is the identity or the logistic function.
template <class T, Activation A>
struct FromBias : Into<T, Write::assign, Spaced<T>> {
  Spaced<const T> biases;
  OGIVE_INLINE Vec<T> start(Index i, Index) const { return splat(T(0) + *biases[i]); }
  OGIVE_INLINE void finish(Index i, Index at, Vec<T> sum) const {
    store(this->C[i] + at, A == Activation::logistic ? logistic<T>(sum) : sum);
  }
};

// out[j] = A(the sum over sources of weight * source), for each neuron j.
template <class T, Activation A = Activation::identity>
OGIVE_INLINE void weighted_sums(const Layer& layer, const T* weights, const Tile<T>& tile, T* out) {
  static constexpr T zero = 0;
  const Index n_biases = layer.sources[0] == 0;
  const T* own = weights + layer.first_weight;
  const View<T> W{own + n_biases, layer.width, layer.n_sources - n_biases, layer.stride, 1};
  const FromBias<T, A> sums{{{out, tile.stride}},
                            {n_biases ? own : &zero, n_biases * layer.stride}};
  combine<T>(W, Picked<T>{tile.values, tile.stride, layer.sources + n_biases}, sums, tile.stride);
}

// A logistic neuron's slope is quicker to compute again from its value than to store.
constexpr bool stores_slopes(const Layer& layer) {
  return layer.activation != Activation::logistic;
}

// The slopes of a layer's neuron, at index i of the tile.
template <class T>
OGIVE_INLINE Vec<T> slopes_at(bool stored, const Tile<T>& tile, Index i) {
  return stored ? load(tile.slopes + i) : logistic_slope<T>(load(tile.values + i));
}

// value = activation(sum over sources of weight * source), layer by layer. The first
// `n_unsloped` layers keep no slopes.
template <class T>
void forward(const Layout& layout, const T* weights, const Tile<T>& tile, Index n_unsloped) {
  const Index stride = tile.stride;
  for (Index l = 0; l < layout.n_layers; ++l) {
    const Layer& layer = layout.layers[l];
    const bool with_slopes = l >= n_unsloped;
    const Index first = layer.first_value * stride;
    T* values = tile.values + first;
    if (layer.stride == 0) {
      pool(layer, sources_of(layer, tile.values, stride), stride, values);
      continue;
    }
    if (layer.activation == Activation::lookup) {
      forward_lookup(layer, weights, tile);
      continue;
    }
    if (layer.activation == Activation::tree) {
      forward_trees(layer, weights, tile);
      continue;
    }
    if (kFusesLogistic && layer.activation == Activation::logistic) {
      weighted_sums<T, Activation::logistic>(layer, weights, tile, values);
      continue;
    }
    weighted_sums(layer, weights, tile, values);
    if (layer.activation != Activation::box_cox) {
      T* slopes = with_slopes && stores_slopes(layer) ? tile.slopes + first : nullptr;
      activate<T>(layer.activation, T(layer.shape), values, slopes, layer.width * stride);
      continue;
    }
    for (Index j = 0, i = first; j < layer.width; ++j, i += stride) {
      box_cox<T>(lambda_of(layer, weights, j), tile.values + i,
                 with_slopes ? tile.slopes + i : nullptr, tile.lambda_slopes + i, stride);
    }
  }
}

template <class T>
OGIVE_INLINE void multiply_by(T* x, const T* factors, Index n) {
  for (Index i = 0; i < n; i += kLanes<T>) store(x + i, load(x + i) * load(factors + i));
}

template <class T>
OGIVE_INLINE void backward_pool(const Layer& layer, const Tile<T>& tile, Index first_source) {
  const Index stride = tile.stride;
  const T* own = tile.deltas + layer.first_value * stride;
  for (Index k = first_source; k < layer.n_sources; ++k) {
    const T* gain = own;
    if (layer.activation == Activation::product) {
      pool(layer, sources_of(layer, tile.values, stride), stride, tile.scratch, k);
      multiply_by(tile.scratch, own, stride);
      gain = tile.scratch;
    }
    T* deltas = sources_of(layer, tile.deltas, stride)[k];
    for (Index r = 0; r < stride; r += kLanes<T>)
      store(deltas + r, load(deltas + r) + load(gain + r));
  }
}

// Sums that are multiplied by the slopes of a layer's neurons, and then stored.
template <class T>
struct TimesSlopes : Into<T, Write::assign, Spaced<T>> {
  Spaced<T> slopes;  // or the values that they are computed from
  bool stored;
  OGIVE_INLINE void finish(Index i, Index at, Vec<T> sum) const {
    const Vec<T> x = load(slopes[i] + at);
    store(this->C[i] + at, sum * (stored ? x : logistic_slope<T>(x)));
  }
};

// As `TimesSlopes` after one neuron whose sources are logistic, for V vectors of rows. The gradient
// by its weights comes at little more cost, and then the deltas replace the sources' values.
template <class T, int V>
OGIVE_INLINE void through_logistics(const T* own, const T* weights, Index n, Spaced<T> values,
                                    T* room) {
  Vec<T> deltas[V];
  OGIVE_UNROLL
  for (int v = 0; v < V; ++v) deltas[v] = load(own + v * kLanes<T>);
  for (Index k = 0; k < n; ++k, room += kLanes<T>) {
    const T weight = weights[k];
    Vec<T> sum = load(room);
    OGIVE_UNROLL
    for (int v = 0; v < V; ++v) {
      const Vec<T> value = load(values[k] + v * kLanes<T>), share = deltas[v] * value;
      sum += share;
      store(values[k] + v * kLanes<T>, share * (weight - weight * value));
    }
    store(room, sum);
  }
}

// The backward pass and the gradient of one neuron that alone reads a logistic layer.
template <class T>
OGIVE_INLINE void backward_unit(const Layer& layer, const T* weights, const Tile<T>& tile,
                                const T* own, T* room) {
  constexpr Index lanes = kLanes<T>;
  const Index stride = tile.stride, n = layer.n_sources - layer.n_still;
  const Index first = layer.first_weight + layer.n_still;
  T* values = tile.values + layer.sources[layer.n_still] * stride;
  Index r = 0;
  for (; r + 8 * lanes <= stride; r += 8 * lanes) {
    through_logistics<T, 8>(own + r, weights + first, n, {values + r, stride},
                            room + first * lanes);
  }
  for (; r + 4 * lanes <= stride; r += 4 * lanes) {
    through_logistics<T, 4>(own + r, weights + first, n, {values + r, stride},
                            room + first * lanes);
  }
  for (; r < stride; r += lanes) {
    through_logistics<T, 1>(own + r, weights + first, n, {values + r, stride},
                            room + first * lanes);
  }
}

template <class T>
OGIVE_INLINE void multiply_by_slopes(const Layer& layer, Tile<T> tile) {
  const bool stored = stores_slopes(layer);
  const Index first = layer.first_value * tile.stride, end = first + layer.width * tile.stride;
  for (Index i = first; i < end; i += kLanes<T>) {
    store(tile.deltas + i, load(tile.deltas + i) * slopes_at(stored, tile, i));
  }
}

// Zeros in the deltas that the backward pass adds to.
template <class T>
void clear_deltas(const Layout& layout, const Tile<T>& tile, bool to_inputs) {
  const auto clear = [&](Index first, Index count) {
    T* deltas = tile.deltas + first * tile.stride;
    for (Index i = 0; i < count * tile.stride; i += kLanes<T>) store(deltas + i, Vec<T>{});
  };
  if (to_inputs) return clear(0, layout.n_values);
  for (Index l = layout.n_frozen; l < layout.n_layers; ++l) {
    if (!layout.layers[l].preset) clear(layout.layers[l].first_value, layout.layers[l].width);
  }
}

// Carries seeded deltas back through the layers, and multiplies lambda_slopes by them. Unless null,
// `room` gains the tile's share of the gradient: see gradient.hpp.
template <class T>
void backward(const Layout& layout, const T* weights, const Tile<T>& tile, bool to_inputs,
              T* room) {
  const Index stride = tile.stride;
  // A gradient has no more use for a preset layer's values, and those are already in the cache.
  T* const preset_deltas = room ? tile.values : tile.deltas;
  for (Index l = layout.n_layers - 1; l >= (to_inputs ? 0 : layout.n_frozen); --l) {
    const Layer& layer = layout.layers[l];
    const Index first = layer.first_value * stride, size = layer.width * stride;
    const Index skip = to_inputs ? Index(layer.sources[0] == 0) : layer.n_still;
    if (layer.stride == 0) {
      backward_pool(layer, tile, skip);
      continue;
    }
    if (layer.activation == Activation::lookup) {
      if (room) backward_lookup(layer, tile, room);
      continue;
    }
    if (layer.activation == Activation::tree) {
      if (skip < layer.n_sources) backward_trees(layer, weights, tile);
      continue;
    }
    const bool has_lambda = layer.activation == Activation::box_cox;
    const bool preset = layer.preset && !to_inputs;
    const Spaced<T> deltas{(preset ? preset_deltas : tile.deltas) + first, stride};
    if (has_lambda) multiply_by(tile.lambda_slopes + first, deltas.data, size);
    if (layer.activation != Activation::identity && !preset) multiply_by_slopes(layer, tile);
    const Layer* below = layer.sets_deltas && !to_inputs ? &layer - 1 : nullptr;
    const bool is_unit = room && below && layer.width == 1 && !stores_slopes(*below);
    if (room) add_gradient(layer, tile, deltas, is_unit ? layer.n_still : layer.n_sources, room);
    const View<T> transposed{weights + layer.first_weight + skip, layer.n_sources - skip,
                             layer.width, 1, layer.stride};
    if (is_unit) {
      backward_unit(layer, weights, tile, deltas.data, room);
    } else if (below) {
      const Index at = below->first_value * stride;
      const bool stored = stores_slopes(*below);
      const TimesSlopes<T> out{{{preset_deltas + at, stride}},
                               {(stored ? tile.slopes : tile.values) + at, stride},
                               stored};
      combine<T>(transposed, deltas, out, stride);
    } else if (transposed.rows > 0) {
      const Into<T, Write::add, Picked<T>> out{{tile.deltas, stride, layer.sources + skip}};
      combine<T>(transposed, deltas, out, stride);
    }
  }
}

// After backward: one row of `out` per weight, holding scale * d output / d weight for the tile's
// rows. Weights whose scale is zero get no row. Null scales are all one. `streams` suits an `out`
// that is too large for the cache.
template <class T>
void jacobian(const Layout& layout, const Tile<T>& tile, const T* scales, T* out, Index out_stride,
              bool streams) {
  const Index stride = tile.stride, rows = tile.rows;
  for (Index l = layout.n_frozen; l < layout.n_layers; ++l) {
    const Layer& layer = layout.layers[l];
    for (Index j = 0, w = layer.first_weight; j < layer.width; ++j) {
      const Index own = (layer.first_value + j) * stride;
      for (Index k = 0; k < layer.stride; ++k, ++w) {
        const T scale = scales ? scales[w] : T(1);
        if (scale == 0) continue;
        if (layer.activation == Activation::lookup || layer.activation == Activation::tree) {
          layer.activation == Activation::tree ? void(std::fill_n(out, rows, T(0)))
                                               : lookup_jacobian(layer, tile, j, k, scale, out);
          out += out_stride;
          continue;
        }
        const bool is_lambda = k == layer.n_sources;
        const T* delta = (is_lambda ? tile.lambda_slopes : tile.deltas) + own;
        const T* source = tile.values + (is_lambda ? 0 : layer.sources[k] * stride);
        Index r = 0;
        for (; streams && r < rows && std::uintptr_t(out + r) % kLineBytes; ++r) {
          out[r] = delta[r] * source[r] * scale;
        }
        const Index streamed = streams ? rows - (rows - r) % kPadOf<T> : 0;  // whole lines only
        for (; r < streamed; r += kLanes<T>)
          stream(out + r, load(delta + r) * load(source + r) * scale);
        for (; r + kLanes<T> <= rows; r += kLanes<T>) {
          store(out + r, load(delta + r) * load(source + r) * scale);
        }
        for (; r < rows; ++r) out[r] = delta[r] * source[r] * scale;
        out += out_stride;
      }
    }
  }
  if (streams) finish_streams();
}

// After backward: out = J direction for the tile's rows.
template <class T>
void tangent(const Layout& layout, const Tile<T>& tile, const T* direction, T* out) {
  T* scratch = tile.scratch;
  const Index stride = tile.stride;
  std::fill_n(out, stride, T(0));
  for (Index l = layout.n_frozen; l < layout.n_layers; ++l) {
    const Layer& layer = layout.layers[l];
    if (layer.stride == 0 || layer.activation == Activation::tree) continue;
    if (layer.activation == Activation::lookup) {
      lookup_tangent(layer, tile, direction, out);
      continue;
    }
    weighted_sums(layer, direction, tile, scratch);
    for (Index j = 0; j < layer.width; ++j) {
      const Index own = (layer.first_value + j) * stride;
      for (Index r = 0; r < stride; r += kLanes<T>) {
        Vec<T> sum = load(out + r) + load(tile.deltas + own + r) * load(scratch + j * stride + r);
        if (layer.activation == Activation::box_cox) {
          sum += load(tile.lambda_slopes + own + r) * lambda_of(layer, direction, j);
        }
        store(out + r, sum);
      }
    }
  }
}
