// One tile of rows through a network, forward and backward.

// Columns of X lie too far apart for the processor to fetch them early by itself.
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

template <class T>
OGIVE_INLINE View<T> weights_of(const Layer& layer, const T* weights) {
  return {weights + layer.first_weight, layer.width, layer.n_sources, layer.stride, 1};
}

template <class T>
OGIVE_INLINE Picked<T> sources_of(const Layer& layer, T* values, Index stride) {
  return {values, stride, layer.sources};
}

// The sum or the product of a weightless layer's sources, leaving out the one at `skip`.
template <class T>
OGIVE_INLINE Vec<T> pool(const Layer& layer, Picked<T> sources, Index at, Index skip = -1) {
  const bool product = layer.activation == Activation::product;
  Vec<T> total = splat(T(product));
  for (Index k = 0; k < layer.n_sources; ++k) {
    if (k != skip) total = product ? total * load(sources[k] + at) : total + load(sources[k] + at);
  }
  return total;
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
    const Picked<T> sources = sources_of(layer, tile.values, stride);
    T* values = tile.values + first;
    if (layer.stride == 0) {
      for (Index r = 0; r < stride; r += kLanes<T>) store(values + r, pool(layer, sources, r));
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
    const View<T> W = weights_of(layer, weights);
    combine<T, Write::assign>(W, sources, Spaced<T>{values, stride}, stride);
    if (layer.activation != Activation::box_cox) {
      T* slopes = with_slopes && stores_slopes(layer) ? tile.slopes + first : nullptr;
      activate<T>(layer.activation, T(layer.shape), values, slopes, layer.width * stride);
      continue;
    }
    for (Index j = 0, i = first; j < layer.width; ++j, i += stride) {
      box_cox<T>(W.data[(j + 1) * layer.stride - 1], tile.values + i,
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
  const Picked<T> values = sources_of(layer, tile.values, tile.stride);
  const Picked<T> deltas = sources_of(layer, tile.deltas, tile.stride);
  const T* own = tile.deltas + layer.first_value * tile.stride;
  for (Index k = first_source; k < layer.n_sources; ++k) {
    for (Index r = 0; r < tile.stride; r += kLanes<T>) {
      Vec<T> delta = load(own + r);
      if (layer.activation == Activation::product) delta *= pool(layer, values, r, k);
      store(deltas[k] + r, load(deltas[k] + r) + delta);
    }
  }
}

// delta(source) = delta * weight * slope(source), in one pass that needs no zeros to add to.
template <class T>
OGIVE_INLINE void set_deltas(const Layer& layer, const Layer& below, const T* weights,
                             Tile<T> tile) {
  const bool stored = stores_slopes(below);
  const T* own = tile.deltas + layer.first_value * tile.stride;
  Index i = below.first_value * tile.stride;
  for (Index k = layer.n_still; k < layer.n_sources; ++k) {
    const T weight = weights[layer.first_weight + k];
    for (Index r = 0; r < tile.stride; r += kLanes<T>, i += kLanes<T>) {
      store(tile.deltas + i, load(own + r) * weight * slopes_at(stored, tile, i));
    }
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
// lane_sums holds one vector per weight, and gains the sum over rows of delta * source.
template <class T>
void backward(const Layout& layout, const T* weights, const Tile<T>& tile, bool to_inputs,
              T* lane_sums) {
  const Index stride = tile.stride;
  for (Index l = layout.n_layers - 1; l >= (to_inputs ? 0 : layout.n_frozen); --l) {
    const Layer& layer = layout.layers[l];
    const Index first = layer.first_value * stride, size = layer.width * stride;
    const Index skip = to_inputs ? Index(layer.sources[0] == 0) : layer.n_still;
    if (layer.stride == 0) {
      backward_pool(layer, tile, skip);
      continue;
    }
    if (layer.activation == Activation::lookup) {
      if (lane_sums) backward_lookup(layer, tile, lane_sums);
      continue;
    }
    if (layer.activation == Activation::tree) {
      if (skip < layer.n_sources) backward_trees(layer, weights, tile);
      continue;
    }
    const bool has_lambda = layer.activation == Activation::box_cox;
    const Spaced<T> deltas{tile.deltas + first, stride};
    if (has_lambda) multiply_by(tile.lambda_slopes + first, deltas.data, size);
    if (layer.activation != Activation::identity && (to_inputs || !layer.preset)) {
      multiply_by_slopes(layer, tile);
    }
    if (layer.sets_deltas && !to_inputs) {
      set_deltas(layer, layout.layers[l - 1], weights, tile);
    } else if (skip < layer.n_sources) {
      const View<T> transposed{weights + layer.first_weight + skip, layer.n_sources - skip,
                               layer.width, 1, layer.stride};
      const Picked<T> out{tile.deltas, stride, layer.sources + skip};
      combine<T, Write::add>(transposed, deltas, out, stride);
    }
    if (!lane_sums) continue;
    const Spaced<T> sums{lane_sums + layer.first_weight * kLanes<T>, layer.stride * kLanes<T>};
    add_lane_dots<T>(deltas, sources_of(layer, tile.values, stride), sums, layer.width,
                     layer.n_sources, stride);
    for (Index j = 0; has_lambda && j < layer.width; ++j) {
      T* sum = sums[j] + layer.n_sources * kLanes<T>;
      const T* slopes = tile.lambda_slopes + first + j * stride;
      for (Index r = 0; r < stride; r += kLanes<T>) store(sum, load(sum) + load(slopes + r));
    }
  }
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

// After backward: one row of `out` per weight, holding scale * d output / d weight for the tile's
// rows. Weights whose scale is zero get no row. Null scales are all one.
template <class T>
void jacobian(const Layout& layout, const Tile<T>& tile, const T* scales, T* out,
              Index out_stride) {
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
        for (; r + kLanes<T> <= rows; r += kLanes<T>) {
          store(out + r, load(delta + r) * load(source + r) * scale);
        }
        for (; r < rows; ++r) out[r] = delta[r] * source[r] * scale;
        out += out_stride;
      }
    }
  }
}

// After backward: out = J direction for the tile's rows. scratch holds the widest layer.
template <class T>
void tangent(const Layout& layout, const Tile<T>& tile, const T* direction, T* scratch, T* out) {
  const Index stride = tile.stride;
  std::fill_n(out, stride, T(0));
  for (Index l = layout.n_frozen; l < layout.n_layers; ++l) {
    const Layer& layer = layout.layers[l];
    if (layer.stride == 0 || layer.activation == Activation::tree) continue;
    if (layer.activation == Activation::lookup) {
      lookup_tangent(layer, tile, direction, out);
      continue;
    }
    const View<T> V = weights_of(layer, direction);
    combine<T, Write::assign>(V, sources_of(layer, tile.values, stride), Spaced<T>{scratch, stride},
                              stride);
    for (Index j = 0; j < layer.width; ++j) {
      const Index own = (layer.first_value + j) * stride;
      for (Index r = 0; r < stride; r += kLanes<T>) {
        Vec<T> sum = load(out + r) + load(tile.deltas + own + r) * load(scratch + j * stride + r);
        if (layer.activation == Activation::box_cox) {
          sum += load(tile.lambda_slopes + own + r) * V.data[(j + 1) * layer.stride - 1];
        }
        store(out + r, sum);
      }
    }
  }
}
