// One tile of observations through a network, each of which is a f(x) + v . grad f(x).
//
// Every value is paired with its tangent: its derivative along v. Two tiles hold the pairs. `tile`
// is as in tile_pass.hpp, and each array of `dual` has the tangents of the same array of `tile`,
// except that its deltas are d observation / d tangent. With z = W x and value = A(z),
//
//   forward:   z' = W x'                  value' = A'(z) z'
//   backward:  dz' = A'(z) dvalue'        dz = A'(z) dvalue + A''(z) z' dvalue'
//   gradient:  dW = dz x + dz' x'
//
// Trees and lookups are not covered.

// A''(z), given A(z) and A'(z). `shape` is a Box-Cox neuron's lambda.
template <class T>
OGIVE_INLINE Vec<T> second_derivative(Activation activation, T shape, Vec<T> z, Vec<T> value,
                                      Vec<T> slope) {
  const Vec<T> zero{}, one = splat(T(1));
  switch (activation) {
    case Activation::logistic:
      return slope * (one - T(2) * value);
    case Activation::tanh:
      return T(-2) * value * slope;
    case Activation::sine:
      return -value;
    case Activation::exp:
      return value;
    case Activation::softplus:
      return logistic_slope<T>(slope);
    case Activation::asinh:
      return -z * slope * slope * slope;
    case Activation::matern:
      return z < zero ? T(3) * slope / sqrt<T>(T(-6) * z) : zero;
    case Activation::log:
      return z < zero ? T(2) * slope / (one - z) : -slope * slope;
    case Activation::box_cox:
      return z * shape > T(kBoxCoxCap) ? zero : slope * shape;
    case Activation::hinge:
      return respond<T, Activation::hinge>(z, shape - 1).slope * shape;
    case Activation::power:
      return respond<T, Activation::power>(z, shape - 1).slope * shape;
    case Activation::limit: {
      const Vec<T> beyond = abs<T>(z) - one, size = T(2) * slope / (shape + beyond);
      return beyond > zero ? (z < zero ? size : -size) : zero;
    }
    default:
      return zero;
  }
}

// The sum or product of a weightless layer's sources but the one at `skip`, and its tangent, for
// the vector of rows that starts at r.
template <class T>
OGIVE_INLINE Response<T> pool_with_tangent(const Layer& layer, const Tile<T>& tile,
                                           const Tile<T>& dual, Index r, Index skip = -1) {
  const bool product = layer.activation == Activation::product;
  Response<T> out{splat(T(product)), Vec<T>{}};
  for (Index k = 0; k < layer.n_sources; ++k) {
    if (k == skip) continue;
    const Index at = layer.sources[k] * tile.stride + r;
    const Vec<T> x = load(tile.values + at), tangent = load(dual.values + at);
    out = product ? Response<T>{out.value * x, out.slope * x + out.value * tangent}
                  : Response<T>{out.value + x, out.slope + tangent};
  }
  return out;
}

// After `forward` with all slopes, and with v loaded as the inputs of `dual`.
template <class T>
void forward_dual(const Layout& layout, const T* weights, const Tile<T>& tile,
                  const Tile<T>& dual) {
  const Index stride = tile.stride;
  std::fill_n(dual.values, stride, T(0));  // the constant one does not move
  for (const Layer* at = layout.layers; at < layout.layers + layout.n_layers; ++at) {
    const Layer& layer = *at;
    const Index first = layer.first_value * stride;
    if (layer.stride == 0) {
      for (Index r = 0; r < stride; r += kLanes<T>) {
        store(dual.values + first + r, pool_with_tangent(layer, tile, dual, r).slope);
      }
      continue;
    }
    const View<T> W{weights + layer.first_weight, layer.width, layer.n_sources, layer.stride, 1};
    const Into<T, Write::assign, Spaced<T>> out{{dual.values + first, stride}};
    combine<T>(W, sources_of(layer, dual.values, stride), out, stride);
    if (layer.activation == Activation::identity) continue;
    weighted_sums(layer, weights, tile, tile.scratch);
    const bool has_lambda = layer.activation == Activation::box_cox;
    for (Index j = 0; j < layer.width; ++j) {
      const T shape = has_lambda ? lambda_of(layer, weights, j) : T(layer.shape);
      for (Index r = j * stride; r < (j + 1) * stride; r += kLanes<T>) {
        const Index i = first + r;
        const Vec<T> z = load(tile.scratch + r), tangent = load(dual.values + i);
        const Vec<T> value = load(tile.values + i),
                     slope = slopes_at(stores_slopes(layer), tile, i);
        store(dual.values + i, slope * tangent);
        store(dual.slopes + i,
              second_derivative<T>(layer.activation, shape, z, value, slope) * tangent);
        if (!has_lambda) continue;
        store(dual.lambda_slopes + i, z * shape > T(kBoxCoxCap) ? Vec<T>{} : z * slope * tangent);
      }
    }
  }
}

template <class T>
OGIVE_INLINE void backward_pool_dual(const Layer& layer, const Tile<T>& tile, const Tile<T>& dual) {
  const Index stride = tile.stride, own = layer.first_value * stride;
  for (Index k = layer.n_still; k < layer.n_sources; ++k) {
    for (Index r = 0, at = layer.sources[k] * stride; r < stride; r += kLanes<T>, at += kLanes<T>) {
      const Response<T> gain = layer.activation == Activation::product
                                   ? pool_with_tangent(layer, tile, dual, r, k)
                                   : Response<T>{splat(T(1)), Vec<T>{}};
      const Vec<T> delta = load(tile.deltas + own + r), dual_delta = load(dual.deltas + own + r);
      store(tile.deltas + at,
            load(tile.deltas + at) + gain.value * delta + gain.slope * dual_delta);
      store(dual.deltas + at, load(dual.deltas + at) + gain.value * dual_delta);
    }
  }
}

// As `backward`, from deltas in both tiles that are zero but at the output.
template <class T>
void backward_dual(const Layout& layout, const T* weights, const Tile<T>& tile, const Tile<T>& dual,
                   T* room) {
  const Index stride = tile.stride;
  for (Index l = layout.n_layers - 1; l >= layout.n_frozen; --l) {
    const Layer& layer = layout.layers[l];
    if (layer.stride == 0) {
      backward_pool_dual(layer, tile, dual);
      continue;
    }
    const Index first = layer.first_value * stride, size = layer.width * stride;
    if (layer.activation == Activation::box_cox) {
      multiply_by(tile.lambda_slopes + first, tile.deltas + first, size);
      multiply_by(dual.lambda_slopes + first, dual.deltas + first, size);
    }
    const bool is_linear = layer.activation == Activation::identity;
    for (Index i = first; !is_linear && i < first + size; i += kLanes<T>) {
      const Vec<T> slope = slopes_at(stores_slopes(layer), tile, i), delta = load(dual.deltas + i);
      store(tile.deltas + i, slope * load(tile.deltas + i) + load(dual.slopes + i) * delta);
      store(dual.deltas + i, slope * delta);
    }
    const Index skip = layer.n_still;
    const View<T> transposed{weights + layer.first_weight + skip, layer.n_sources - skip,
                             layer.width, 1, layer.stride};
    for (const Tile<T>* own : {&tile, &dual}) {
      const Spaced<T> deltas{own->deltas + first, stride};
      if (room) add_gradient(layer, *own, deltas, layer.n_sources, room);
      const Into<T, Write::add, Picked<T>> out{{own->deltas, stride, layer.sources + skip}};
      if (transposed.rows > 0) combine<T>(transposed, deltas, out, stride);
    }
  }
}

// As `jacobian`, after `backward_dual`.
template <class T>
void jacobian_dual(const Layout& layout, const Tile<T>& tile, const Tile<T>& dual, const T* scales,
                   T* out, Index out_stride) {
  const Index stride = tile.stride, rows = tile.rows;
  for (Index l = layout.n_frozen; l < layout.n_layers; ++l) {
    const Layer& layer = layout.layers[l];
    for (Index j = 0, w = layer.first_weight; j < layer.width; ++j) {
      const Index own = (layer.first_value + j) * stride;
      for (Index k = 0; k < layer.stride; ++k, ++w) {
        const T scale = scales ? scales[w] : T(1);
        if (scale == 0) continue;
        const bool is_lambda = k == layer.n_sources;
        const Index source = is_lambda ? 0 : layer.sources[k] * stride;
        const T *delta = (is_lambda ? tile.lambda_slopes : tile.deltas) + own,
                *dual_delta = (is_lambda ? dual.lambda_slopes : dual.deltas) + own,
                *x = tile.values + source, *tangent = is_lambda ? x : dual.values + source;
        Index r = 0;
        for (; r + kLanes<T> <= rows; r += kLanes<T>) {
          const Vec<T> sum = load(delta + r) * load(x + r);
          store(out + r, (sum + load(dual_delta + r) * load(tangent + r)) * scale);
        }
        for (; r < rows; ++r) out[r] = (delta[r] * x[r] + dual_delta[r] * tangent[r]) * scale;
        out += out_stride;
      }
    }
  }
}
