// Vectors of the native width, from the GCC and Clang extensions. Other compilers get one lane.

#if defined(__GNUC__) && !defined(OGIVE_ONE_LANE)
#define OGIVE_INLINE inline __attribute__((always_inline))
#define OGIVE_NOINLINE __attribute__((noinline))
#define OGIVE_UNROLL _Pragma("GCC unroll 16")
OGIVE_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }
template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(kVectorBytes)));
  typedef T unaligned __attribute__((vector_size(kVectorBytes), aligned(sizeof(T))));
};
// Hides a constant from the compiler, at no cost.
#define OGIVE_HIDE(integer) asm("" : "+r"(integer))
#else
#define OGIVE_INLINE inline
#define OGIVE_NOINLINE
#define OGIVE_UNROLL
inline void prefetch(const void*) {}
template <class T>
struct VectorOf {
  using type = T;
  using unaligned = T;
};
#define OGIVE_HIDE(integer)
#endif

template <class T>
using Vec = typename VectorOf<T>::type;
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
template <class T>
using Bits = Vec<Word<T>>;
template <class T>
constexpr int kLanes = sizeof(Vec<T>) / sizeof(T);

template <class To, class From>
OGIVE_INLINE To bit_cast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
OGIVE_INLINE Vec<T> load(const T* from) {
  Vec<T> x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

// Unlike memcpy, this tells the compiler that sizes and pointers in memory are left as they were.
template <class T>
OGIVE_INLINE void store(T* to, Vec<T> x) {
  *reinterpret_cast<typename VectorOf<T>::unaligned*>(to) = x;
}

// A store that goes around the cache where it can, to an address that is aligned for the vector.
// Other threads see it after finish_streams().
#ifdef OGIVE_X86_DISPATCH
template <class T>
OGIVE_INLINE void stream(T* to, Vec<T> x) {
  if constexpr (kVectorBytes < 32) {
    store(to, x);
  } else {
    asm("vmovntps %1, %0" : "=m"(*reinterpret_cast<Vec<T>*>(to)) : "v"(x));
  }
}
OGIVE_INLINE void finish_streams() { asm volatile("sfence" ::: "memory"); }
#else
template <class T>
OGIVE_INLINE void stream(T* to, Vec<T> x) {
  store(to, x);
}
inline void finish_streams() {}
#endif

template <class T>
OGIVE_INLINE Vec<T> splat(T x) {
  return x - Vec<T>{};
}

// A bound for a minimum or a maximum. GCC makes that one instruction unless the bound is a
// constant.
template <class T>
OGIVE_INLINE Vec<T> bound(T x) {
  Word<T> bits = bit_cast<Word<T>>(x);
  OGIVE_HIDE(bits);
  return splat(bit_cast<T>(bits));
}

// NaN passes through these three.
template <class T>
OGIVE_INLINE Vec<T> maximum(Vec<T> x, T low) {
  const Vec<T> lows = bound(low);
  return lows > x ? lows : x;
}

template <class T>
OGIVE_INLINE Vec<T> minimum(Vec<T> x, T high) {
  const Vec<T> highs = bound(high);
  return highs < x ? highs : x;
}

template <class T>
OGIVE_INLINE Vec<T> clamp(Vec<T> x, T low, T high) {
  return minimum<T>(maximum<T>(x, low), high);
}

template <class T>
OGIVE_INLINE Vec<T> abs(Vec<T> x) {
  return bit_cast<Vec<T>>(bit_cast<Bits<T>>(x) & (~Word<T>(0) >> 1));
}

// The even lanes of a followed by those of b, or the odd ones.
template <class T, int Odd, int... Lane>
OGIVE_INLINE Vec<T> alternate(Vec<T> a, Vec<T> b, std::integer_sequence<int, Lane...>) {
  if constexpr (kLanes<T> == 1) {
    return Odd ? b : a;
  } else {
#ifdef __clang__
    return __builtin_shufflevector(a, b, (2 * Lane + Odd)...);
#elif defined(__GNUC__)
    return __builtin_shuffle(a, b, Bits<T>{(2 * Lane + Odd)...});
#endif
  }
}

template <class T, int Odd>
OGIVE_INLINE Vec<T> alternate(Vec<T> a, Vec<T> b) {
  return alternate<T, Odd>(a, b, std::make_integer_sequence<int, kLanes<T>>{});
}

// Transposes kLanes vectors in place.
template <class T>
OGIVE_INLINE void transpose(Vec<T>* x) {
  constexpr int n = kLanes<T>;
  OGIVE_UNROLL
  for (int round = 1; round < n; round *= 2) {
    Vec<T> next[n];
    OGIVE_UNROLL
    for (int i = 0; i < n / 2; ++i) {
      next[i] = alternate<T, 0>(x[2 * i], x[2 * i + 1]);
      next[n / 2 + i] = alternate<T, 1>(x[2 * i], x[2 * i + 1]);
    }
    OGIVE_UNROLL
    for (int i = 0; i < n; ++i) x[i] = next[i];
  }
}

// Lane i of the result is the sum of the lanes of x[i], for kLanes vectors. Overwrites x.
template <class T>
OGIVE_INLINE Vec<T> sum_each(Vec<T>* x) {
  OGIVE_UNROLL
  for (int n = kLanes<T> / 2; n >= 1; n /= 2) {
    OGIVE_UNROLL
    for (int i = 0; i < n; ++i) {
      x[i] = alternate<T, 0>(x[2 * i], x[2 * i + 1]) + alternate<T, 1>(x[2 * i], x[2 * i + 1]);
    }
  }
  return x[0];
}

template <class T>
OGIVE_INLINE T sum_lanes(Vec<T> x) {
  T lanes[kLanes<T>];
  store(lanes, x);
  OGIVE_UNROLL
  for (int n = kLanes<T> / 2; n >= 1; n /= 2) {
    OGIVE_UNROLL
    for (int i = 0; i < n; ++i) lanes[i] += lanes[n + i];
  }
  return lanes[0];
}
