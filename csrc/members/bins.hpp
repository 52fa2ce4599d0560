// Inputs sorted into bins, so that a search for steps can work on histograms.
#pragma once

#include <cstdint>
#include <vector>

#include "../kernels/layer.hpp"

namespace ogive {

struct Bins {
  static constexpr Index kMost = 255;

  // Bins of about equal counts, and of `least_rows` or more. Equal values share a bin.
  Bins(const float* values, Index n_rows, Index least_rows);

  Index size() const { return Index(means.size()); }

  std::vector<std::uint8_t> of_row;
  std::vector<float> means;  // ascending
};

}  // namespace ogive
