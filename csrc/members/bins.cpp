#include "bins.hpp"

#include <algorithm>
#include <numeric>

namespace ogive {

Bins::Bins(const float* values, Index n_rows, Index least_rows) : of_row(n_rows) {
  std::vector<float> sorted(values, values + n_rows), tops;
  std::sort(sorted.begin(), sorted.end());
  const auto end_of_ties = [&](Index at) {
    return Index(std::upper_bound(sorted.begin(), sorted.end(), sorted[at]) - sorted.begin());
  };
  for (Index first = 0, end; first < n_rows; first = end) {
    const Index bins_left = kMost - size(), rows_left = n_rows - first;
    const Index wanted = std::max(least_rows, (rows_left + bins_left - 1) / bins_left);
    const Index last = std::min(first + wanted, n_rows) - 1;
    // A value that could fill a bin by itself starts the next one.
    const Index ties =
        std::lower_bound(sorted.begin(), sorted.end(), sorted[last]) - sorted.begin();
    end = end_of_ties(last);
    if (end - ties >= wanted && ties - first >= least_rows && bins_left > 1) end = ties;
    if (n_rows - end < least_rows) end = n_rows;
    const double sum = std::accumulate(sorted.begin() + first, sorted.begin() + end, 0.0);
    means.push_back(float(sum / double(end - first)));
    tops.push_back(sorted[end - 1]);
  }
  for (Index i = 0; i < n_rows; ++i) {
    of_row[i] = std::uint8_t(std::lower_bound(tops.begin(), tops.end(), values[i]) - tops.begin());
  }
}

}  // namespace ogive
