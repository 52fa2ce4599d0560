#include "bins.hpp"

#include <algorithm>
#include <numeric>

namespace ogive {

namespace {

struct Partition {
  std::vector<float> centres, tops;  // a bin holds values up to its top
};

// Bins of about equal counts. Equal values share a bin.
Partition by_count(const std::vector<float>& sorted, Index least_rows) {
  Partition bins;
  const Index n = Index(sorted.size());
  for (Index first = 0, end; first < n; first = end) {
    const Index bins_left = Bins::kMost - Index(bins.tops.size());
    const Index wanted = std::max(least_rows, (n - first + bins_left - 1) / bins_left);
    const float last = sorted[std::min(first + wanted, n) - 1];
    const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), last);
    // A value that could fill a bin by itself starts the next one.
    const bool apart = high - low >= wanted && low - sorted.begin() >= first + least_rows;
    end = (apart && bins_left > 1 ? low : high) - sorted.begin();
    if (n - end < least_rows) end = n;
    const double sum = std::accumulate(sorted.begin() + first, sorted.begin() + end, 0.0);
    bins.centres.push_back(float(sum / double(end - first)));
    bins.tops.push_back(sorted[end - 1]);
  }
  return bins;
}

Partition by_width(float low, float high, Index count) {
  Partition bins;
  const double width = (double(high) - low) / double(count);
  for (Index b = 0; b < count; ++b) {
    bins.centres.push_back(float(low + width * (double(b) + 0.5)));
    bins.tops.push_back(float(low + width * double(b + 1)));
  }
  bins.tops.back() = high;
  return bins;
}

}  // namespace

Bins::Bins(const float* values, Index n_rows, Index least_rows) : of_row(n_rows) {
  std::vector<float> sorted(values, values + n_rows);
  std::sort(sorted.begin(), sorted.end());
  Partition bins = by_count(sorted, least_rows);
  // On few rows, those bins are too coarse to place a jump. A grid is finer, if the values spread
  // over enough of its cells.
  const Partition grid = by_width(sorted.front(), sorted.back(), std::min(n_rows, kMost));
  const auto bin_of = [](const Partition& own, float value) {
    return std::lower_bound(own.tops.begin(), own.tops.end(), value) - own.tops.begin();
  };
  std::vector<bool> filled(grid.tops.size());
  for (float value : sorted) filled[bin_of(grid, value)] = true;
  const Index n_filled = std::count(filled.begin(), filled.end(), true);
  if (2 * n_filled > 3 * Index(bins.tops.size()) && n_filled > 2 * least_rows) bins = grid;

  for (Index i = 0; i < n_rows; ++i) of_row[i] = std::uint8_t(bin_of(bins, values[i]));
  centres = std::move(bins.centres);
}

}  // namespace ogive
