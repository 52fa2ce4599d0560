// The two register-blocked products behind every layer and every dense matrix operation.

// A block of sums is up to 6 by kBlock vectors, which fill three quarters of the registers.
constexpr int kBlock = kRegisters / 8;

// Rows of a matrix, evenly spaced or picked by a list.
template <class T>
struct Spaced {
  T* data;
  Index stride;
  OGIVE_INLINE T* operator[](Index i) const { return data + i * stride; }
};

template <class T>
struct Picked {
  T* data;
  Index stride;
  const std::int32_t* picks;
  OGIVE_INLINE T* operator[](Index i) const { return data + picks[i] * stride; }
};

// Where a product's sums start from, and where they go: here C[i] (=, +=, -=) the sum.
template <class T, Write W, class Rows>
struct Into {
  static constexpr bool subtracts = W == Write::subtract;
  Rows C;
  OGIVE_INLINE Vec<T> start(Index i, Index at) const {
    return W == Write::assign ? Vec<T>{} : load<T>(C[i] + at);
  }
  OGIVE_INLINE void finish(Index i, Index at, Vec<T> sum) const { store(C[i] + at, sum); }
};

template <class T, int M, int V, class In, class Out>
OGIVE_INLINE void combine_block(const View<T>& A, In B, Out out, Index i0, Index at) {
  Vec<T> sums[M][V];
  OGIVE_UNROLL
  for (int i = 0; i < M; ++i) {
    OGIVE_UNROLL
    for (int v = 0; v < V; ++v) sums[i][v] = out.start(i0 + i, at + v * kLanes<T>);
  }
  const T* a = A.data + i0 * A.row_stride;
  for (Index k = 0; k < A.columns; ++k, a += A.column_stride) {
    Vec<T> b[V];
    OGIVE_UNROLL
    for (int v = 0; v < V; ++v) b[v] = load<T>(B[k] + at + v * kLanes<T>);
    OGIVE_UNROLL
    for (int i = 0; i < M; ++i) {
      const Vec<T> factor = splat(a[i * A.row_stride]);
      OGIVE_UNROLL
      for (int v = 0; v < V; ++v) {
        sums[i][v] = Out::subtracts ? sums[i][v] - factor * b[v] : sums[i][v] + factor * b[v];
      }
    }
  }
  OGIVE_UNROLL
  for (int i = 0; i < M; ++i) {
    OGIVE_UNROLL
    for (int v = 0; v < V; ++v) out.finish(i0 + i, at + v * kLanes<T>, sums[i][v]);
  }
}

template <class T, int V, class In, class Out>
OGIVE_INLINE void combine_strip(const View<T>& A, In B, Out out, Index at) {
  Index i = 0;
  // Eight rows are quicker as 4 and 4 than as 6 and 2.
  for (; i + 6 <= A.rows && i + 8 != A.rows; i += 6) combine_block<T, 6, V>(A, B, out, i, at);
  for (; i + 4 <= A.rows; i += 4) combine_block<T, 4, V>(A, B, out, i, at);
  for (; i + 2 <= A.rows; i += 2) combine_block<T, 2, V>(A, B, out, i, at);
  if (i < A.rows) combine_block<T, 1, V>(A, B, out, i, at);
}

// Gives `out` the sums over k of A(i, k) B[k][r], for r < length, a multiple of the lanes.
// Each sum runs in the order of k, so a row's result does not depend on its neighbours.
template <class T, class In, class Out>
OGIVE_INLINE void combine(const View<T> A, In B, Out out, Index length) {
  constexpr Index lanes = kLanes<T>;
  Index at = 0;
  if (A.rows == 1) {  // too few sums in a usual block to hide the latency
    for (; at + 8 * lanes <= length; at += 8 * lanes) combine_block<T, 1, 8>(A, B, out, 0, at);
  }
  for (; at + kBlock * lanes <= length; at += kBlock * lanes) {
    combine_strip<T, kBlock>(A, B, out, at);
  }
  if (kBlock > 2 && at + 2 * lanes <= length) {
    combine_strip<T, 2>(A, B, out, at);
    at += 2 * lanes;
  }
  for (; at < length; at += lanes) combine_strip<T, 1>(A, B, out, at);
}

// sums[i * N + j] += A[i0 + i][r] B[j0 + j][r] over r < length, lane by lane.
template <class T, int M, int N, class Left, class Right>
OGIVE_INLINE void dot_block(Left A, Right B, Index i0, Index j0, Index length, Vec<T>* sums) {
  const T* right[N];
  OGIVE_UNROLL
  for (int j = 0; j < N; ++j) right[j] = B[j0 + j];
  Index at = 0;
  if constexpr (M * N == 1) {  // one sum alone would wait on itself
    Vec<T> parts[4] = {};
    for (; at + 4 * kLanes<T> <= length; at += 4 * kLanes<T>) {
      OGIVE_UNROLL
      for (int v = 0; v < 4; ++v) {
        parts[v] += load<T>(A[i0] + at + v * kLanes<T>) * load(right[0] + at + v * kLanes<T>);
      }
    }
    sums[0] += (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
  for (; at < length; at += kLanes<T>) {
    Vec<T> b[N];
    OGIVE_UNROLL
    for (int j = 0; j < N; ++j) b[j] = load(right[j] + at);
    OGIVE_UNROLL
    for (int i = 0; i < M; ++i) {
      const Vec<T> a = load<T>(A[i0 + i] + at);
      OGIVE_UNROLL
      for (int j = 0; j < N; ++j) sums[i * N + j] += a * b[j];
    }
  }
}

template <class T, int M, int N, class Left, class Right>
OGIVE_INLINE void lane_dot_block(Left A, Right B, Spaced<T> C, Index i0, Index j0, Index length) {
  Vec<T> sums[M * N] = {};
  dot_block<T, M, N>(A, B, i0, j0, length, sums);
  OGIVE_UNROLL
  for (int s = 0; s < M * N; ++s) {
    T* total = C[i0 + s / N] + (j0 + s % N) * kLanes<T>;
    store(total, load(total) + sums[s]);
  }
}

template <class T, int M, class Left, class Right>
OGIVE_INLINE void lane_dot_strip(Left A, Right B, Spaced<T> C, Index i0, Index n, Index length) {
  constexpr int N = M == 1 || kRegisters > 16 ? 4 : 3;
  Index j = 0;
  for (; j + N <= n; j += N) {
    if (N == 3 && j + 4 == n) break;  // which is quicker as 2 and 2
    if (N > 3 && j + N + 1 == n) return lane_dot_block<T, M, N + 1>(A, B, C, i0, j, length);
    lane_dot_block<T, M, N>(A, B, C, i0, j, length);
  }
  if (N > 3 && j + 3 == n) return lane_dot_block<T, M, 3>(A, B, C, i0, j, length);
  for (; j + 2 <= n; j += 2) lane_dot_block<T, M, 2>(A, B, C, i0, j, length);
  if (j < n) lane_dot_block<T, M, 1>(A, B, C, i0, j, length);
}

// Vector j of C[i] += A[i][r] B[j][r] over r < length, for i < m and j < n. The lanes are left
// unsummed, so that the sum across them is paid once for many tiles.
template <class T, class Left, class Right>
OGIVE_INLINE void add_lane_dots(Left A, Right B, Spaced<T> C, Index m, Index n, Index length) {
  Index i = 0;
  for (; i + 4 <= m; i += 4) lane_dot_strip<T, 4>(A, B, C, i, n, length);
  for (; i < m; ++i) lane_dot_strip<T, 1>(A, B, C, i, n, length);
}
