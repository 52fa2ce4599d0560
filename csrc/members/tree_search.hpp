// Growing one tree, as layer.hpp defines it, to fit residuals.
//
// All nodes of a level share one step s. Each node adds b (s - its mean of s) to the tree, where b
// is the ridge regression of its residuals on s, and then passes a row to its upper child if
// s > 1/2. The step is the one that removes most squared error. Coarse histograms of some inputs
// choose its input, and a fine histogram of that one chooses where it rises, and how gently.
#pragma once

#include <random>
#include <vector>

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
  const float* values;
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
  struct Sums {
    float residual, weight;  // the residual is multiplied by the weight
  };
  struct Cut {
    Index input, bin;  // the first bin above it
  };
  struct Step {
    Index input;
    float start, steepness;
  };

  void draw_inputs();
  Cut best_cut();
  Step best_step(Cut cut);
  void split(const Step& step);

  const std::vector<TreeInput>& inputs_;
  TreeOptions options_;
  std::mt19937_64 random_;
  std::vector<double> merits_;  // each input's gains so far, which favour it in the draw
  std::vector<Index> tried_;

  Index first_row_ = 0;
  std::vector<Sums> rows_;
  // Nodes with the rows to split again have a slot from 1 up. All other rows are in slot 0.
  std::vector<std::uint8_t> slot_of_row_;
  std::vector<int> node_of_slot_;
  std::vector<float> leaves_;  // the value of each node of the lowest level so far

  std::vector<Sums> histograms_;
  std::vector<double> moments_;
  std::vector<float> steps_;
};

}  // namespace ogive
