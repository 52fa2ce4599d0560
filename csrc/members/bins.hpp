// Inputs sorted into bins, so that a search for steps can work on histograms.
#pragma once

#include <cstdint>
#include <vector>

#include "../kernels/layer.hpp"

namespace ogive {

// Steps start and end at the bins' centres, and a saved model holds those. So that it gives no row
// away, a centre is either the mean of `least_rows` or more values, or a point of an even grid.
struct Bins {
  static constexpr Index kMost = 255;

  Bins() = default;
  Bins(const float* values, Index n_rows, Index least_rows);

  Index size() const { return Index(centres.size()); }

  std::vector<std::uint8_t> of_row;
  std::vector<float> centres;  // ascending
};

}  // namespace ogive
