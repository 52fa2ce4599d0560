// Growing one tree, as layer.hpp defines it, to fit residuals.
//
// All nodes of a level share one step s. Each node adds b (s - its mean of s) to the tree, where b
// is the ridge regression of its residuals on s, and then passes a row to its upper child if
// s > 1/2. The step is the one that removes most squared error. Coarse histograms of some inputs
// choose its input, and a fine histogram of that one chooses where it rises, and how gently.
#pragma once

#include <random>
#include <vector>

#include "../util/buffer.hpp"
#include "bins.hpp"

namespace ogive {

struct TreeOptions {
  int depth;
  Index n_tried;     // inputs that compete for each step
  Index least_rows;  // on each side of a step, or else the node takes no part in it
  double ridge;
};

// An input's value on each row, and its bins.
struct TreeInput {
  const float* values;  // which the kernels may read for a vector past the last row
  Bins bins;
};

class TreeSearch {
 public:
  // The inputs must outlive this.
  TreeSearch(const std::vector<TreeInput>& inputs, const TreeOptions& options, std::uint64_t seed);

  // Fits rows [first, first + n), whose arrays start at `first` too, and writes the tree's weights.
  // Rows of weight zero take no part. The others' weights should average one.
  void grow(Index first, Index n, const float* residuals, const float* weights, float* tree);

 private:
  struct Cut {
    Index input, bin;  // the first bin above it
  };

  float start_rows(Index n, const float* residuals, const float* weights);
  TreeLevel level();
  void draw_inputs();
  Cut best_cut();
  TreeStep best_step(Cut cut);
  void split(const TreeStep& step);

  const std::vector<TreeInput>& inputs_;
  TreeOptions options_;
  std::mt19937_64 random_;
  std::vector<double> merits_;  // each input's gains so far, which favour it in the draw
  std::vector<Index> tried_;

  Index first_row_ = 0;
  std::vector<float> residuals_, weights_;  // as in TreeLevel
  std::vector<Cell> rows_;
  float residual_unit_ = 1, weight_unit_ = 1;
  // Nodes with the rows to split again have a slot from 1 up. All other rows are in slot 0.
  std::vector<std::uint8_t> slot_of_row_;
  std::vector<int> node_of_slot_;
  std::vector<float> leaves_;  // the value of each node of the lowest level so far

  std::vector<Histogram> histograms_;
  std::vector<Ramp> ramps_;
  std::vector<double> keys_, gains_;
  Buffer cell_memory_, room_;
};

}  // namespace ogive
