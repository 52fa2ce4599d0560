// Each activation's value and slope. layer.hpp has their definitions.

template <class T>
struct Response {
  Vec<T> value, slope;
};

template <class T>
OGIVE_INLINE Vec<T> logistic_slope(Vec<T> value) {
  return value - value * value;
}

template <class T, Activation A>
OGIVE_INLINE Response<T> respond(Vec<T> z, [[maybe_unused]] T shape) {
  [[maybe_unused]] const Vec<T> zero{}, one = splat(T(1)), size = abs<T>(z);
  // A missing value or a category has no derivative, and this carries that back to its input.
  [[maybe_unused]] const Vec<T> undefined = splat(std::numeric_limits<T>::quiet_NaN());
  if constexpr (A == Activation::logistic) {
    const Vec<T> value = logistic<T>(z);
    return {value, logistic_slope<T>(value)};
  } else if constexpr (A == Activation::tanh) {
    const Vec<T> value = tanh<T>(z);
    return {value, one - value * value};
  } else if constexpr (A == Activation::sine) {
    Response<T> out;
    sine_and_cosine<T>(z, out.value, out.slope);
    return out;
  } else if constexpr (A == Activation::exp) {
    const Vec<T> value = exp<T>(z);
    return {value, value};
  } else if constexpr (A == Activation::softplus) {
    // With e = exp(-|z|), it is max(z, 0) + log(1 + e), and log(1 + e) = 2 atanh(e / (2 + e)).
    const auto [above, below] = exp_ratio<T>(-minimum<T>(size, kSaturated<T>));
    const Vec<T> sum = above + below;
    return {maximum<T>(z, 0) + twice_atanh<T, (kDouble<T> ? 16 : 7)>(above / (sum + below)),
            (z > zero ? below : above) / sum};
  } else if constexpr (A == Activation::asinh) {
    const Vec<T> root = size > T(1e9) ? size : sqrt<T>(one + z * z), value = log<T>(size + root);
    return {z < zero ? -value : value, one / root};
  } else if constexpr (A == Activation::matern) {
    const Vec<T> s = sqrt<T>(z > zero ? zero : T(-6) * z), e = exp<T>(-s);
    return {(one + s) * e, z > zero ? zero : T(3) * e};
  } else if constexpr (A == Activation::log) {
    const Vec<T> inverse = one / (one + size);
    return {z < zero ? z * inverse : log<T>(one + size), z < zero ? inverse * inverse : inverse};
  } else if constexpr (A == Activation::hinge || A == Activation::power) {
    Response<T> out{one, zero};
    for (int i = 0; i < int(shape); ++i) out = {out.value * z, out.value * shape};
    if constexpr (A == Activation::power) return out;
    return {z <= zero ? zero : out.value, z <= zero ? zero : out.slope};
  } else if constexpr (A == Activation::limit) {
    const Vec<T> share = shape / (shape + (size - one)), end = one + shape * (one - share);
    return {size > one ? (z < zero ? -end : end) : z, size > one ? share * share : one};
  } else if constexpr (A == Activation::fill) {
    return {z == z ? z : zero, z == z ? one : undefined};
  } else if constexpr (A == Activation::is_missing) {
    return {z == z ? zero : one, zero};
  } else if constexpr (A == Activation::missing_if) {
    return {z == zero ? undefined : zero, zero};
  } else {
    static_assert(A == Activation::match);
    return {z == zero ? one : zero, undefined};
  }
}

template <class T, Activation A>
void activate_as(T* values, T* slopes, Index n, T shape) {
  if (!slopes) {
    for (Index i = 0; i < n; i += kLanes<T>) {
      store(values + i, respond<T, A>(load(values + i), shape).value);
    }
    return;
  }
  for (Index i = 0; i < n; i += kLanes<T>) {
    const Response<T> out = respond<T, A>(load(values + i), shape);
    store(values + i, out.value);
    store(slopes + i, out.slope);
  }
}

// Replaces n pre-activations by their values. slopes may be null.
template <class T>
OGIVE_INLINE void activate(Activation activation, T shape, T* values, T* slopes, Index n) {
#define OGIVE_CASE(name) \
  case Activation::name: \
    return activate_as<T, Activation::name>(values, slopes, n, shape);
  switch (activation) {
    OGIVE_CASE(logistic)
    OGIVE_CASE(tanh)
    OGIVE_CASE(sine)
    OGIVE_CASE(exp)
    OGIVE_CASE(softplus)
    OGIVE_CASE(asinh)
    OGIVE_CASE(matern)
    OGIVE_CASE(log)
    OGIVE_CASE(hinge)
    OGIVE_CASE(power)
    OGIVE_CASE(limit)
    OGIVE_CASE(fill)
    OGIVE_CASE(is_missing)
    OGIVE_CASE(missing_if)
    OGIVE_CASE(match)
    default:
      return;
  }
#undef OGIVE_CASE
}

// One Box-Cox neuron, whose parameter lambda is k. Near kz = 0 the closed form cancels, so a series
// takes over.
//
// There is one copy of it, since inlined copies fused different multiplications and additions, and
// a lone row then got other bits than a batch.
template <class T>
OGIVE_NOINLINE void box_cox(T k, T* values, T* slopes, T* lambda_slopes, Index n) {
  const T inverse = k == 0 ? 0 : 1 / k;
  for (Index i = 0; i < n; i += kLanes<T>) {
    const Vec<T> z = load(values + i), u = z * k;
    const Vec<T> capped = u > T(kBoxCoxCap) ? splat(T(kBoxCoxCap)) : u, slope = exp<T>(capped);
    const Vec<T> tail = factorial_series<T, 2, 1, kDouble<T> ? 10 : 5>(u);  // (e^u - 1 - u) / u^2
    const Vec<T> far = (slope * (T(1) + (u - capped)) - T(1)) * inverse;
    const auto near = u * u < T(0.01);
    store(values + i, near ? z + z * u * tail : far);
    if (!slopes) continue;
    store(slopes + i, slope);
    store(lambda_slopes + i,
          near ? z * z * (T(1) + (u - T(1)) * tail) : (z * slope - far) * inverse);
  }
}
