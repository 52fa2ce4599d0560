#include "factor_screen.hpp"

#include <numeric>

#include "../util/buffer.hpp"
#include "../util/parallel.hpp"

namespace ogive {

namespace {

constexpr Index kBatchCells = 1 << 15;  // of the neurons' values, which then stay in the cache

Index n_neurons(const FactorGrid& grid) { return Index(grid.thetas.size()) / 2; }

// For the grids from `first` up to `end`, which have `count` neurons.
void screen_batch(const FactorScreen& screen, Index first, Index end, Index count, Index* best,
                  double* gains, int threads) {
  const DenseKernels& dense = kernels().dense;
  const Index n = screen.n_rows, n_grids = Index(screen.grids.size()), k = screen.n_spanned;
  Buffer memory[2];
  const Dense values = memory[0].matrix(count, n), squares = memory[1].matrix(count, n);
  for (Index g = first, row = 0; g < end; ++g) {
    const FactorGrid& grid = screen.grids[g];
    for (Index c = 0; c < n_neurons(grid); ++c, ++row) {
      const double bias = grid.thetas[2 * c], slope = grid.thetas[2 * c + 1];
      std::transform(grid.x, grid.x + n, values[row], [=](double x) { return bias + slope * x; });
      dense.activate(grid.activation, grid.shape, values[row], nullptr, n);
      std::transform(values[row], values[row] + n, squares[row], [](double v) { return v * v; });
    }
  }
  const double work = double(screen.n_multipliers) * double(count) * double(n * (k + 2));
  parallel_for(screen.n_multipliers, work, threads, [&](Index m) {
    const bool* wanted = screen.wanted + m * n_grids;
    if (std::find(wanted + first, wanted + end, true) == wanted + end) return;
    thread_local Buffer scratch[2];
    // The multiplier times each row of Q, times the residual, and times itself.
    const double* multiplier = screen.multipliers + m * n;
    const Dense against = scratch[0].matrix(k + 2, n);
    for (Index j = 0; j < k + 2; ++j) {
      const double* row = j < k ? screen.spanned + j * n : j == k ? screen.residual : multiplier;
      std::transform(row, row + n, multiplier, against[j], std::multiplies<>());
    }
    const double norm = std::accumulate(against[k + 1], against[k + 1] + n, 0.0);
    for (Index g = first, row = 0; g < end; row += n_neurons(screen.grids[g++])) {
      if (!wanted[g]) continue;
      const Index size = n_neurons(screen.grids[g]), at = m * n_grids + g;
      const Dense dots = scratch[1].zeros(k + 2, size);
      dense.add_dots(against.block(0, 0, k + 1, n), values.block(row, 0, size, n),
                     dots.block(0, 0, k + 1, size));
      dense.add_dots(against.block(k + 1, 0, 1, n), squares.block(row, 0, size, n),
                     dots.block(k + 1, 0, 1, size));
      for (Index c = 0; c < size; ++c) {
        double left = dots[k + 1][c];
        for (Index j = 0; j < k; ++j) left -= dots[j][c] * dots[j][c];
        const double rounding = 1e-12 * (dots[k + 1][c] + double(n));
        left = std::max(left, 0.0) + screen.grids[g].floor_share * norm + rounding;
        const double gain = dots[k][c] * dots[k][c] / left;
        if (gain > gains[at]) gains[at] = gain, best[at] = c;
      }
    }
  });
}

}  // namespace

void screen_factors(const FactorScreen& screen, Index* best, double* gains, int threads) {
  const Index n_grids = Index(screen.grids.size());
  std::fill_n(best, screen.n_multipliers * n_grids, 0);
  std::fill_n(gains, screen.n_multipliers * n_grids, 0.0);
  for (Index first = 0, end = 0; first < n_grids; first = end) {
    Index count = 0;
    while (end < n_grids && count * screen.n_rows < kBatchCells) {
      count += n_neurons(screen.grids[end++]);
    }
    screen_batch(screen, first, end, count, best, gains, threads);
  }
}

}  // namespace ogive
