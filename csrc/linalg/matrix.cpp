#include "matrix.hpp"

#include <cmath>

#include "../util/parallel.hpp"

namespace ogive {

namespace {

// Columns of the result per task, and the most columns of A that a task transposes at a time.
constexpr Index kStrip = 32, kTransposed = 256;

// Calls strip(first, count) over n columns, the longest strips of a triangle first.
template <class Strip>
void over_strips(Index n, Index depth, int threads, const Strip& strip) {
  const Index n_strips = (n + kStrip - 1) / kStrip;
  parallel_for(n_strips, 0.5 * double(n) * double(n) * double(depth), threads, [&](Index task) {
    const Index first = (n_strips - 1 - task) * kStrip;
    strip(first, std::min(kStrip, n - first));
  });
}

// C (=, +=) A B, for a strip C that ends on the diagonal. Vectors below the diagonal are left out.
// In a triangular B, whose first row is also on the diagonal, so are the zeros above it.
void multiply_strip(const View<double>& A, const Dense& B, const Dense& C, Write write,
                    bool triangular = false) {
  const Index first = C.rows - C.columns;
  for (Index column = 0; column < C.columns; column += kPad) {
    const Index top = column ? first + column : 0, k = triangular ? column : 0;
    const Index rows = std::min(first + column + kPad, C.rows) - top, width = C.columns - column;
    const View<double> left{A.data + top * A.row_stride + k * A.column_stride, rows, A.columns - k,
                            A.row_stride, A.column_stride};
    kernels().dense.multiply(left, B.block(k, column, left.columns, width),
                             C.block(top, column, rows, width), write);
  }
}

}  // namespace

void add_row_gram(const Dense& A, const Dense& G, int threads) {
  over_strips(A.rows, A.columns, threads, [&](Index first, Index count) {
    thread_local Buffer memory;
    for (Index k = 0; k < A.columns; k += kTransposed) {
      const Index depth = std::min(kTransposed, A.columns - k);
      const Dense strip{memory.get<double>(kTransposed * kStrip), depth, count, kStrip};
      kernels().dense.transpose(A.block(first, k, count, depth), strip);
      multiply_strip(A.block(0, k, first + count, depth).view(), strip,
                     G.block(0, first, first + count, count), Write::add);
    }
  });
}

void column_gram(const Dense& A, const Dense& G, bool triangular, int threads) {
  over_strips(A.columns, A.rows, threads, [&](Index first, Index count) {
    const Index top = triangular ? first : 0, depth = A.rows - top;
    multiply_strip(A.block(top, 0, depth, first + count).transposed(),
                   A.block(top, first, depth, count), G.block(0, first, first + count, count),
                   Write::assign, triangular);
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
