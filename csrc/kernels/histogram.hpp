// The plain description of the histograms on which trees are grown.
#pragma once

#include <cmath>

#include "layer.hpp"

namespace ogive {

// Two sums over rows in fixed point, so that one integer addition makes both. The upper 32 bits
// have a sign. Unless said otherwise they hold weight * residual, and the lower bits hold the
// weight.
using Cell = std::uint64_t;

// From numbers of units. One that is out of range, which only overflow can bring, counts as zero.
inline Cell cell_of(float upper, float lower) {
  const auto bits = [](float x) {
    return std::uint32_t(std::int32_t(std::abs(x) < 0x1p31f ? x : 0));
  };
  return Cell(bits(upper)) << 32 | bits(lower);
}
inline double upper_of(Cell cell) { return std::int32_t(cell >> 32); }
inline double lower_of(Cell cell) { return std::uint32_t(cell); }

// One input's sums, by bin and by node. A row's bin is (its code + offset) >> shift.
struct Histogram {
  const std::uint8_t* codes;
  int offset, shift;
  Index n_bins;
  Cell* cells;  // that of a bin and a slot is at [bin * stride + slot]
};

// The rows and the nodes of one level of a tree.
struct TreeLevel {
  float* residuals;      // each row's weight * residual, in residual units
  const float* weights;  // in weight units
  Cell* rows;            // both of those
  std::uint8_t* slots;   // each row's node from 1 up, or 0 if it will not be split again
  Index n_rows;
  Index stride;  // 1 + the nodes, which are padded to whole vectors
  double residual_unit, weight_unit;
  double least_weight;  // on each side of a step, or else the node takes no part in it
  double ridge;
};

// A straight rise from 0 at the centre of one bin to 1 at that of a later one.
struct Ramp {
  Index low, high;
};

// A smooth step s of one input, as layer.hpp defines it. It passes a row in slot u to the child
// 2u + 1 if s > 1/2, and otherwise to the child 2u.
struct TreeStep {
  const float* values;  // of the input, on each row
  float start, steepness;
};

constexpr int kMostChildren = (1 << kMaxTreeDepth) + 2;

// Each child's sums over its rows.
struct ChildSums {
  Cell plain[kMostChildren];
  Cell by_step[kMostChildren];  // whose terms are multiplied by s
  Cell rest[kMostChildren];     // the number of rows that have a weight, and weight * s^2
};

// What becomes of a child's rows: weight * coefficient * (s - mean) is taken from their residuals.
struct ChildUpdate {
  float mean, coefficient;
  std::uint8_t slot;
};

// For each bin, the running sums that a ramp's gain needs.
constexpr Index kMoments = 5;

}  // namespace ogive
