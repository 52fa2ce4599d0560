// Elementary functions on vectors, good to a few units in the last place.

template <class T>
constexpr bool kDouble = sizeof(T) == 8;
template <class T>
constexpr int kMantissa = std::numeric_limits<T>::digits - 1;
// Adding this rounds a number to an integer, which is then in the low bits of the sum.
template <class T>
constexpr T kRounder = T(Word<T>(3) << (kMantissa<T> - 1));
// Split so that an integer multiple of the first part is exact.
constexpr double kLog2High = 0.693359375, kLog2Low = -2.1219444005469058e-4;
constexpr double kPiHigh = 3.140625, kPiLow = 9.6765358979323846e-4;

template <class T>
struct Ratio {
  Vec<T> above, below;
};

// exp(x) as a Pade ratio, so that logistic and tanh need only one division. x must be in range.
// Unless Exact, the relative error grows with |x|, but stays below that from rounding x itself.
template <class T, bool Exact = false>
OGIVE_INLINE Ratio<T> exp_ratio(Vec<T> x) {
  const Vec<T> shifted = x * T(1.4426950408889634) + kRounder<T>, k = shifted - kRounder<T>;
  const Vec<T> r = Exact ? x - k * T(kLog2High) - k * T(kLog2Low) : x - k * T(kLog2High + kLog2Low);
  const Vec<T> r2 = r * r;
  Vec<T> even, odd;
  if constexpr (kDouble<T>) {
    even = (r2 * 30. + 3360.) * r2 + 30240.;
    odd = (r2 + 420.) * r2 + 15120.;
  } else {
    even = r2 * 12.f + 120.f;
    odd = r2 + 60.f;
  }
  // Adding k to a number's exponent multiplies it by 2^k.
  const Bits<T> exponent = bit_cast<Bits<T>>(shifted) << kMantissa<T>;
  return {bit_cast<Vec<T>>(bit_cast<Bits<T>>(even + odd * r) + exponent), even - odd * r};
}

// Sigmoids are cut off here: far below rounding, yet their products stay clear of slow subnormals.
template <class T>
constexpr T kSaturated = kDouble<T> ? 60 : 25;

template <class T>
OGIVE_INLINE Vec<T> exp(Vec<T> x) {
  const Ratio<T> e = exp_ratio<T, true>(clamp<T>(x, -2 * kSaturated<T>, kDouble<T> ? 300 : 40));
  return e.above / e.below;
}

template <class T>
OGIVE_INLINE Vec<T> logistic(Vec<T> x) {
  const Ratio<T> e = exp_ratio<T>(clamp<T>(x, -kSaturated<T>, kSaturated<T>));
  return e.above / (e.above + e.below);
}

template <class T>
OGIVE_INLINE Vec<T> tanh(Vec<T> x) {
  const Ratio<T> e = exp_ratio<T>(clamp<T>(x + x, -kSaturated<T>, kSaturated<T>));
  return (e.above - e.below) / (e.above + e.below);
}

// 2 atanh(s) = log((1 + s) / (1 - s)), from so many terms of its series.
template <class T, int Terms>
OGIVE_INLINE Vec<T> twice_atanh(Vec<T> s) {
  const Vec<T> s2 = s * s;
  Vec<T> series = splat(T(2. / (2 * Terms - 1)));
  OGIVE_UNROLL
  for (int i = Terms - 2; i >= 0; --i) series = series * s2 + T(2. / (2 * i + 1));
  return series * s;
}

// For x >= 1. With x = 2^k m and m near one, log m = 2 atanh((m - 1) / (m + 1)).
template <class T>
OGIVE_INLINE Vec<T> log(Vec<T> x) {
  const Bits<T> bits = bit_cast<Bits<T>>(x);
  const Bits<T> k = (bits - bit_cast<Word<T>>(T(0.7071067811865476))) >> kMantissa<T>;
  const Vec<T> m = bit_cast<Vec<T>>(bits - (k << kMantissa<T>));
  const Vec<T> power = bit_cast<Vec<T>>(k + bit_cast<Word<T>>(kRounder<T>)) - kRounder<T>;
  const Vec<T> rest = twice_atanh<T, (kDouble<T> ? 10 : 5)>((m - T(1)) / (m + T(1)));
  return x == x ? rest + power * T(kLog2High + kLog2Low) : x;
}

constexpr double inverse_factorial(int n) { return n < 2 ? 1 : inverse_factorial(n - 1) / n; }

// The sum over i >= 0 of x^i / (First + Step i)!, up to the factorial of Last.
template <class T, int First, int Step, int Last>
OGIVE_INLINE Vec<T> factorial_series(Vec<T> x) {
  constexpr T coefficient = T(inverse_factorial(First));
  if constexpr (First + Step > Last) {
    return splat(coefficient);
  } else {
    return factorial_series<T, First + Step, Step, Last>(x) * x + coefficient;
  }
}

template <class T>
OGIVE_INLINE void sine_and_cosine(Vec<T> x, Vec<T>& sine, Vec<T>& cosine) {
  constexpr int last = kDouble<T> ? 21 : 13;
  const Vec<T> shifted = x * T(0.3183098861837907) + kRounder<T>, k = shifted - kRounder<T>;
  // The clamp only acts where x is too large to have a phase.
  const Vec<T> r = clamp<T>(x - k * T(kPiHigh) - k * T(kPiLow), -2, 2);
  const Bits<T> sign = bit_cast<Bits<T>>(shifted) << (8 * sizeof(T) - 1);
  sine = bit_cast<Vec<T>>(bit_cast<Bits<T>>(r * factorial_series<T, 1, 2, last>(-r * r)) ^ sign);
  cosine = bit_cast<Vec<T>>(bit_cast<Bits<T>>(factorial_series<T, 0, 2, last>(-r * r)) ^ sign);
}

template <class T>
OGIVE_INLINE Vec<T> sqrt(Vec<T> x) {
  T lanes[kLanes<T>];
  store(lanes, x);
  for (T& lane : lanes) lane = std::sqrt(lane);
  return load(lanes);
}
