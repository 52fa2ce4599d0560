// Gradient boosting under squared error, for several bags of one table's rows at once.
#pragma once

#include <deque>

#include "tree_search.hpp"

namespace ogive {

class Boosting {
 public:
  // Each bag has a row of `weights`, with zero for the rows that it holds out, and a seed.
  // A tree is fitted to at most `tree_rows` rows, and the trees take such blocks in turn.
  Boosting(const View<float>& X, const float* y, const float* weights,
           const std::vector<std::uint64_t>& seeds, const TreeOptions& options, Index tree_rows,
           int threads);
  Boosting(const Boosting&) = delete;  // the searches point into inputs_
  Boosting& operator=(const Boosting&) = delete;

  // Adds a tree to every bag for each rate, which scales it. `trees` receives their weights, as
  // bags by rates by tree_size(). A step's source is the position of its column in X.
  void grow(const double* rates, Index n_rates, int threads, float* trees);

  // Gives each bag new residuals and weights, as Newton's method does for another loss.
  void retarget(const float* residuals, const float* weights);

  Index n_bags() const { return Index(bags_.size()); }
  Index n_rows() const { return n_rows_; }
  Index tree_size() const { return tree_weights(options_.depth); }
  const float* residuals(Index bag) const { return bags_[bag].residuals.data(); }

 private:
  struct Bag {
    std::vector<float> weights, residuals;
    TreeSearch search;
  };

  void subtract(const float* tree, Index bag);

  Index n_rows_, stride_, n_blocks_, n_grown_ = 0;
  TreeOptions options_;
  // One tile of all rows, for the kernels: each input, and then each bag's newest tree.
  std::vector<float> values_;
  std::vector<std::int32_t> sources_;
  std::vector<TreeInput> inputs_;
  std::deque<Bag> bags_;
};

}  // namespace ogive
