#include "inducing_points.hpp"

#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "../linalg/matrix.hpp"
#include "../util/parallel.hpp"

namespace ogive {

namespace {

constexpr Index kLeastRows = 20;  // in a cell
constexpr double kSpread = 1.1;   // of the points over that of the rows, to cover the outer rows
// The share of each coordinate's variance in a cell that is drawn apart from the others. Without
// it, the points would show the span of a cell's rows among many inputs.
constexpr double kOwnShare = 0.1;
// Pivots are sought among this many of the largest variances at a time. One is taken if it keeps
// this share of the largest.
constexpr Index kPanel = 48;
constexpr double kLeastPivot = 0.1;
constexpr Index kChunkRows = 256, kStrip = 48;

using Indices = std::vector<Index>;

double entry(const View<double>& A, Index i, Index j) {
  return A.data[i * A.row_stride + j * A.column_stride];
}

View<double> transposed(const View<double>& A) {
  return {A.data, A.columns, A.rows, A.column_stride, A.row_stride};
}

class Cells {
 public:
  Cells(const View<double>& rows, std::uint64_t seed) : rows_(rows), generator_(seed) {}

  // Halves the rows along their main axis, for as long as both halves are large enough.
  void split(const Indices& own) {
    const Index n = Index(own.size()), d = rows_.columns;
    if (n < 2 * kLeastRows) return cells.push_back(own);
    const Dense X = centred(own), axis = normals(1, d);
    Dense along{};
    for (int step = 0; step < 5; ++step) {  // power iteration
      along = memory_[2].zeros(1, n);
      kernels().dense.add_dots(axis, X, along);
      kernels().dense.multiply(along.view(), X, axis, Write::assign);
      const double norm = std::sqrt(std::inner_product(axis[0], axis[0] + d, axis[0], 1e-300));
      for (Index c = 0; c < d; ++c) axis[0][c] /= norm;
    }
    Indices order(n);
    std::iota(order.begin(), order.end(), 0);
    const auto key = [&](Index i) { return std::isnan(along[0][i]) ? 0 : along[0][i]; };
    std::stable_sort(order.begin(), order.end(), [&](Index i, Index j) { return key(i) < key(j); });
    for (Index& i : order) i = own[i];
    split({order.begin(), order.begin() + n / 2});
    split({order.begin() + n / 2, order.end()});
  }

  void draw(const Indices& own, Index count, Vector& out) {
    const Index n = Index(own.size()), d = rows_.columns;
    const Dense X = centred(own), together = memory_[2].matrix(count, d);
    kernels().dense.multiply(normals(count, n).view(), X, together, Write::assign);
    Vector squares(d);
    column_squares(X, squares.data());
    const double size = kSpread / std::sqrt(double(std::max<Index>(n - 1, 1)));
    for (Index k = 0; k < count; ++k) {
      for (Index c = 0; c < d; ++c) {
        const double apart = std::sqrt(kOwnShare * squares[c]) * normal();
        out.push_back(mean_[c] + size * (std::sqrt(1 - kOwnShare) * together[k][c] + apart));
      }
    }
  }

  std::vector<Indices> cells;

 private:
  Dense centred(const Indices& own) {
    const Dense X = memory_[0].matrix(Index(own.size()), rows_.columns);
    mean_.assign(X.columns, 0);
    for (Index c = 0; c < X.columns; ++c) {
      for (Index i = 0; i < X.rows; ++i) mean_[c] += X[i][c] = entry(rows_, own[i], c);
      mean_[c] /= double(X.rows);
      for (Index i = 0; i < X.rows; ++i) X[i][c] -= mean_[c];
    }
    return X;
  }

  // By Marsaglia's polar method. The standard library's own method differs between platforms.
  double normal() {
    if (std::exchange(has_spare_, !has_spare_)) return spare_;
    const auto uniform = [&] { return double(generator_() >> 11) * 0x1p-52 - 1; };
    for (;;) {
      const double u = uniform(), v = uniform(), square = u * u + v * v;
      if (square >= 1 || square == 0) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      spare_ = v * factor;
      return u * factor;
    }
  }

  Dense normals(Index rows, Index columns) {
    const Dense out = memory_[1].matrix(rows, columns);
    for (Index i = 0; i < rows; ++i) {
      std::generate_n(out[i], columns, [&] { return normal(); });
    }
    return out;
  }

  const View<double> rows_;
  std::mt19937_64 generator_;
  double spare_ = 0;
  bool has_spare_ = false;
  Vector mean_;
  Buffer memory_[3];
};

// out(i, k) = A(i, columns[k]).
Dense gathered(const Dense& A, Index n_rows, const Indices& columns, Buffer& memory) {
  const Dense out = memory.matrix(n_rows, Index(columns.size()));
  for (Index i = 0; i < n_rows; ++i) {
    for (Index k = 0; k < out.columns; ++k) out[i][k] = A[i][columns[k]];
  }
  return out;
}

// Factors the small matrix C with pivoting, for as long as a pivot exceeds `least`. Returns the
// pivots, whose rows of C become those of the factor.
Indices pivot(const Dense& C, double least) {
  Indices taken, left(C.rows);
  std::iota(left.begin(), left.end(), 0);
  while (!left.empty()) {
    const auto best = std::max_element(left.begin(), left.end(),
                                       [&](Index i, Index j) { return C[i][i] < C[j][j]; });
    const Index k = *best;
    if (!(C[k][k] > least)) break;
    left.erase(best);
    taken.push_back(k);
    const double inverse = 1 / std::sqrt(C[k][k]);
    for (Index j = 0; j < C.columns; ++j) C[k][j] *= inverse;
    for (Index i : left) {
      const double factor = C[k][i];
      for (Index j = 0; j < C.columns; ++j) C[i][j] -= factor * C[k][j];
    }
  }
  return taken;
}

}  // namespace

Vector draw_inducing_points(const View<double>& rows, Index count, std::uint64_t seed) {
  Indices first(std::min(rows.rows, 2 * std::max(count, 2 * kLeastRows)));
  std::iota(first.begin(), first.end(), 0);
  Cells cells(rows, seed);
  cells.split(first);
  Vector points;
  const Index each = (count - 1) / Index(cells.cells.size()) + 1;
  for (const Indices& cell : cells.cells) cells.draw(cell, each, points);
  return points;
}

Span spanning_points(Activation kernel, const View<double>& points, double tolerance) {
  const auto multiply = kernels().dense.multiply;
  const Index m = points.rows, d = points.columns;
  Points all, some;
  all.assign(transposed(points));
  Buffer memory[5];
  const Dense L = memory[0].matrix(m, m);  // the factor's rows so far, with a column for each point
  Vector variances(m, 1.0), squares(m);    // that the kept points leave
  Indices order(m);
  std::iota(order.begin(), order.end(), 0);
  Span span;
  for (Index rank = 0; rank < m; rank = Index(span.kept.size())) {
    std::stable_sort(order.begin(), order.end(),
                     [&](Index i, Index j) { return variances[i] > variances[j]; });
    const Indices tried(order.begin(), order.begin() + std::min(kPanel, m - rank));
    // The covariances of these points, less what the kept ones explain.
    const auto unexplained = [&](const Indices& own, bool with_all, const Dense& out) {
      some.assign(gathered(all.coordinates(), d, own, memory[1]).view());
      some.covariances(kernel, 0, with_all ? all : some, 0, out);
      const Dense earlier = gathered(L, rank, own, memory[1]);
      if (rank > 0) {
        multiply(earlier.transposed(), with_all ? L.block(0, 0, rank, m) : earlier, out,
                 Write::subtract);
      }
    };
    const Dense C = memory[2].matrix(Index(tried.size()), Index(tried.size()));
    unexplained(tried, false, C);
    const Indices taken = pivot(C, std::max(tolerance, kLeastPivot * variances[tried[0]]));
    if (taken.empty()) break;

    const Index count = Index(taken.size());
    const Dense U = memory[3].zeros(count, count), rows = L.block(rank, 0, count, m);
    Indices added;
    for (Index i = 0; i < count; ++i) {
      added.push_back(tried[taken[i]]);
      for (Index j = i; j < count; ++j) U[i][j] = C[taken[i]][taken[j]];
    }
    unexplained(added, true, rows);
    solve_lower(U, rows, 1);
    column_squares(rows, squares.data());
    for (Index j = 0; j < m; ++j) variances[j] = std::fmax(variances[j] - squares[j], -1);
    for (Index j : added) variances[j] = -1;
    span.kept.insert(span.kept.end(), added.begin(), added.end());
  }
  const Dense U = gathered(L, Index(span.kept.size()), span.kept, memory[4]);
  span.whitener = inverse_factor(U, span.memory);
  return span;
}

void whitened_covariances(Activation kernel, const View<double>& points,
                          const View<double>& whitener, const View<double>& rows, double* out,
                          int threads) {
  const Index m = points.rows, n = rows.rows;
  Points centres;
  centres.assign(transposed(points));
  const double work = 0.5 * double(m) * double(m) * double(n);
  parallel_for((n + kChunkRows - 1) / kChunkRows, work, threads, [&](Index task) {
    const Index first = task * kChunkRows, count = std::min(kChunkRows, n - first);
    Points own;
    own.assign({rows.data + first * rows.row_stride, rows.columns, count, rows.column_stride,
                rows.row_stride});
    Buffer memory[2];
    const Dense C = memory[0].matrix(m, count);
    centres.covariances(kernel, 0, own, 0, C);
    for (Index top = 0; top < m; top += kStrip) {
      const Dense strip = memory[1].matrix(std::min(kStrip, m - top), count);
      const Index depth = top + strip.rows;
      kernels().dense.multiply({whitener.data + top * whitener.row_stride, strip.rows, depth,
                                whitener.row_stride, whitener.column_stride},
                               C.block(0, 0, depth, count), strip, Write::assign);
      for (Index k = 0; k < strip.rows; ++k) {
        std::copy_n(strip[k], count, out + (top + k) * n + first);
      }
    }
  });
}

}  // namespace ogive
