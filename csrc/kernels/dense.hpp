// Matrix products, and Cholesky factors in float64. Symmetric matrices use their upper triangle.

constexpr Index kDoubles = kLanes<double>;
// A strip of this many rows of B stays in the first-level cache while A passes over it.
constexpr Index kDepth = 256;
// This many rows of A stay in the second-level cache while they pass over every strip.
constexpr Index kHeight = 240;
// Rows that a factorisation eliminates together: wide for the cache, then one register block.
constexpr Index kPanel = 32, kSubpanel = 4;

template <class T, Write W>
void multiply_as(const View<T>& A, const Matrix<T>& B, const Matrix<T>& C) {
  combine<T>(A, Spaced<T>{B.data, B.stride}, Into<T, W, Spaced<T>>{{C.data, C.stride}},
             round_up(C.columns, kPadOf<T>));
}

// C (=, +=, -=) A B.
template <class T>
OGIVE_INLINE void multiply(const View<T>& A, const Matrix<T>& B, const Matrix<T>& C, Write write) {
  for (Index k = 0; k < A.columns || (k == 0 && write == Write::assign); k += kDepth) {
    const Index depth = std::min(kDepth, A.columns - k);
    const Matrix<T> right = B.block(k, 0, depth, B.columns);
    for (Index i = 0; i < A.rows; i += kHeight) {
      const View<T> left{A.data + i * A.row_stride + k * A.column_stride,
                         std::min(kHeight, A.rows - i), depth, A.row_stride, A.column_stride};
      const Matrix<T> out = C.block(i, 0, left.rows, C.columns);
      if (write == Write::subtract) {
        multiply_as<T, Write::subtract>(left, right, out);
      } else if (write == Write::assign && k == 0) {
        multiply_as<T, Write::assign>(left, right, out);
      } else {
        multiply_as<T, Write::add>(left, right, out);
      }
    }
  }
}

// B = A', with zeros in the padding of its rows.
template <class T>
void transpose(const Matrix<T>& A, const Matrix<T>& B) {
  constexpr int lanes = kLanes<T>;
  const Matrix<T> from = A, to = B;  // copies, which no store can alias
  for (Index i = 0; i < round_up(from.rows, kPadOf<T>); i += lanes) {
    for (Index j = 0; j < from.columns; j += lanes) {
      Vec<T> block[lanes];
      OGIVE_UNROLL
      for (int k = 0; k < lanes; ++k) {
        block[k] = i + k < from.rows ? load(from[i + k] + j) : Vec<T>{};
      }
      transpose<T>(block);
      OGIVE_UNROLL
      for (int k = 0; k < lanes; ++k) {
        if (j + k < from.columns) store(to[j + k] + i, block[k]);
      }
    }
  }
}

// The rows of a matrix, with the last standing in for any past the end.
struct Clamped {
  const Dense& matrix;
  OGIVE_INLINE const double* operator[](Index i) const {
    return matrix[std::min(i, matrix.rows - 1)];
  }
};

// C += A B'. The padding of A's rows must be zero.
inline void add_dots(const Dense& A, const Dense& B, const Dense& C) {
  constexpr int M = 4, N = kBlock;
  const Index length = round_up(A.columns, kPad);
  for (Index i0 = 0; i0 < A.rows; i0 += M) {
    const Index m = std::min<Index>(M, A.rows - i0);
    const double* left[M];
    for (int i = 0; i < M; ++i) left[i] = Clamped{A}[i0 + i];
    for (Index j0 = 0; j0 < B.rows; j0 += N) {
      Vec<double> sums[M * N] = {};
      dot_block<double, M, N>(left, Clamped{B}, 0, j0, length, sums);
      double totals[M * N];
      OGIVE_UNROLL
      for (int s = 0; s < M * N; s += kDoubles) store(totals + s, sum_each<double>(sums + s));
      for (Index i = 0; i < m; ++i) {
        double* out = C[i0 + i] + j0;
        OGIVE_UNROLL
        for (int j = 0; j < N; ++j) out[j] += totals[i * N + j];
      }
    }
  }
}

struct Range {
  Index begin, end;
  Index size() const { return end - begin; }
};

// B[i] -= sum over k in `above` of U(k, i) B[k], for i in `rows`, and only in `columns`.
OGIVE_INLINE void eliminate(const Dense& U, const Dense& B, Range above, Range rows,
                            Range columns) {
  if (columns.size() <= 0) return;
  multiply(U.block(above.begin, rows.begin, above.size(), rows.size()).transposed(),
           B.block(above.begin, columns.begin, above.size(), columns.size()),
           B.block(rows.begin, columns.begin, rows.size(), columns.size()), Write::subtract);
}

// B[i] = (B[i] - sum over k in [from, i) of U(k, i) B[k]) / pivot, in columns [begin, end).
OGIVE_INLINE void finish_row(const Dense& U, const Dense& B, Index from, Index i, double pivot,
                             Index begin, Index end) {
  double factors[kSubpanel] = {};
  for (Index k = from; k < i; ++k) factors[k - from] = U[k][i];
  const double inverse = 1 / pivot;
  double* row = B[i];
  const Spaced<double> above{B[from], B.stride};
  for (Index c = begin; c < end; c += kDoubles) {
    Vec<double> x = load(row + c);
    for (Index k = 0; k < i - from; ++k) x -= factors[k] * load(above[k] + c);
    store(row + c, x * inverse);
  }
}

// A = U'U in place, leaving rubbish below the diagonal. False unless A is positive definite.
inline bool cholesky(const Dense& A) {
  const Index n = A.rows, end = round_up(n, kPad);
  for (Index panel = 0; panel < n; panel += kPanel) {
    const Index panel_end = std::min(panel + kPanel, n);
    const Index corner = round_up(panel_end, kPad);  // where the panel's triangle ends
    for (Index first = panel; first < panel_end; first += kPad) {
      eliminate(A, A, {0, panel}, {first, std::min(first + kPad, n)}, {first, corner});
    }
    eliminate(A, A, {0, panel}, {panel, panel_end}, {corner, end});
    for (Index first = panel; first < panel_end; first += kSubpanel) {
      const Index last = std::min(first + kSubpanel, n), begin = first / kPad * kPad;
      eliminate(A, A, {panel, first}, {first, last}, {begin, end});
      for (Index i = first; i < last; ++i) {
        double square = A[i][i];
        for (Index k = first; k < i; ++k) square -= A[k][i] * A[k][i];
        if (!(square > 0 && square < std::numeric_limits<double>::infinity())) return false;
        const double pivot = std::sqrt(square);
        finish_row(A, A, first, i, pivot, begin, end);
        A[i][i] = pivot;
      }
    }
  }
  return true;
}

// B = U'^-1 B. If B is lower triangular, so is the result, at a third of the cost.
inline void solve_lower(const Dense& U, const Dense& B, bool triangular) {
  const Index n = U.rows;
  for (Index panel = 0; panel < n; panel += kPanel) {
    const Range rows{panel, std::min(panel + kPanel, n)};
    if (!triangular) eliminate(U, B, {0, panel}, rows, {0, B.columns});
    for (Index c = 0; triangular && c < panel; c += kPanel) {
      const Index middle = c + kPanel / 2;  // above this row, the strip's right half is zero
      eliminate(U, B, {c, middle}, rows, {c, middle});
      eliminate(U, B, {middle, panel}, rows, {c, c + kPanel});
    }
    for (Index first = panel; first < rows.end; first += kSubpanel) {
      const Index last = std::min(first + kSubpanel, n);
      const Index end = round_up(triangular ? last : B.columns, kPad);
      eliminate(U, B, {panel, first}, {first, last}, {0, end});
      for (Index i = first; i < last; ++i) finish_row(U, B, first, i, U[i][i], 0, end);
    }
  }
}

// b = (U'U)^-1 b.
inline void solve(const Dense& U, double* b) {
  const Index n = U.rows, whole = n / kDoubles * kDoubles;
  for (Index i = 0; i < n; ++i) {
    const double *row = U[i], x = b[i] /= row[i];
    Index j = i + 1;
    for (; j < std::min(round_up(i + 1, kDoubles), n); ++j) b[j] -= x * row[j];
    for (; j < whole; j += kDoubles) store(b + j, load(b + j) - x * load(row + j));
    for (; j < n; ++j) b[j] -= x * row[j];
  }
  for (Index i = n - 1; i >= 0; --i) {
    const double* row = U[i];
    Vec<double> lanes{};
    double sum = 0;
    Index j = i + 1;
    for (; j < std::min(round_up(i + 1, kDoubles), n); ++j) sum += row[j] * b[j];
    for (; j < whole; j += kDoubles) lanes += load(row + j) * load(b + j);
    for (; j < n; ++j) sum += row[j] * b[j];
    b[i] = (b[i] - sum - sum_lanes<double>(lanes)) / row[i];
  }
}

// Activates one padded row, and leaves zeros in the padding of its values. slopes may be null.
inline void activate_row(Activation activation, double shape, double* values, double* slopes,
                         Index n) {
  activate<double>(activation, shape, values, slopes, round_up(n, kPad));
  std::fill(values + n, values + round_up(n, kPad), 0.0);
}
