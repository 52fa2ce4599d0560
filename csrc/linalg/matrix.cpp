#include "matrix.hpp"

#include <cmath>

#include "../util/parallel.hpp"

namespace ogive {

namespace {

// Columns of the result per task. Narrow strips waste little below the diagonal.
constexpr Index kDotStrip = 8, kStrip = 32;

// Calls strip(first, count) over n columns, the longest strips of a triangle first.
template <class Strip>
void over_strips(Index n, Index width, Index depth, int threads, const Strip& strip) {
  const Index n_strips = (n + width - 1) / width;
  parallel_for(n_strips, 0.5 * double(n) * double(n) * double(depth), threads, [&](Index task) {
    const Index first = (n_strips - 1 - task) * width;
    strip(first, std::min(width, n - first));
  });
}

}  // namespace

void add_row_gram(const Dense& A, const Dense& G, int threads) {
  const Index width = A.rows > 8 * kStrip ? 2 * kDotStrip : kDotStrip;
  over_strips(A.rows, width, A.columns, threads, [&](Index first, Index count) {
    kernels().dense.add_dots(A.block(0, 0, first + count, A.columns),
                             A.block(first, 0, count, A.columns),
                             G.block(0, first, first + count, count));
  });
}

void column_gram(const Dense& A, const Dense& G, bool triangular, int threads) {
  over_strips(A.columns, kStrip, A.rows, threads, [&](Index first, Index count) {
    const Index top = triangular ? first : 0, depth = A.rows - top;
    kernels().dense.multiply(A.block(top, 0, depth, first + count).transposed(),
                             A.block(top, first, depth, count),
                             G.block(0, first, first + count, count), Write::assign);
  });
}

void solve_lower(const Dense& U, const Dense& B, int threads) {
  // Each column is solved alone, so this split cannot change the result.
  const Index width = round_up(std::max<Index>(B.columns / std::max(threads, 1), 1), kStrip);
  const double work = 0.5 * double(U.rows) * double(U.rows) * double(B.columns);
  parallel_for((B.columns + width - 1) / width, work, threads, [&](Index task) {
    const Index first = task * width, count = std::min(width, B.columns - first);
    kernels().dense.solve_lower(U, B.block(0, first, B.rows, count), false);
  });
}

Dense inverse_factor(const Dense& U, Buffer& memory) {
  const Dense inverse = memory.zeros(U.rows, U.rows);
  for (Index i = 0; i < U.rows; ++i) inverse[i][i] = 1;
  kernels().dense.solve_lower(U, inverse, true);
  return inverse;
}

double log_determinant(const Dense& U) {
  double sum = 0;
  for (Index i = 0; i < U.rows; ++i) sum += std::log(U[i][i]);
  return 2 * sum;
}

void column_squares(const Dense& A, double* out) {
  std::fill_n(out, A.columns, 0.0);
  for (Index i = 0; i < A.rows; ++i) {
    const double* row = A[i];
    for (Index j = 0; j < A.columns; ++j) out[j] += row[j] * row[j];
  }
}

}  // namespace ogive
