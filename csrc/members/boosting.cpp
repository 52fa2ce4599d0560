#include "boosting.hpp"

#include <algorithm>
#include <numeric>

#include "../kernels/kernels.hpp"
#include "../util/parallel.hpp"

namespace ogive {

namespace {

// The multiply-adds that take as long as one row's entry in a histogram, or its place in a sort.
constexpr double kEntryWork = 30, kSortWork = 1000;

}  // namespace

Boosting::Boosting(const View<float>& X, const float* y, const float* weights,
                   const std::vector<std::uint64_t>& seeds, const TreeOptions& options,
                   Index tree_rows, int threads)
    : n_rows_(X.rows),
      stride_(round_up(X.rows, kPadOf<float>) + kPadOf<float>),  // a block may start at any row
      n_blocks_((X.rows + tree_rows - 1) / tree_rows),
      options_(options),
      values_((X.columns + Index(seeds.size())) * stride_),
      sources_(X.columns),
      inputs_(X.columns) {
  std::iota(sources_.begin(), sources_.end(), 0);
  parallel_for(X.columns, kSortWork * double(values_.size()), threads, [&](Index j) {
    float* values = values_.data() + j * stride_;
    for (Index i = 0; i < n_rows_; ++i) values[i] = X.data[i * X.row_stride + j * X.column_stride];
    inputs_[j] = {values, Bins(values, n_rows_, options.least_rows)};
  });
  for (std::uint64_t seed : seeds) {
    bags_.push_back({{weights, weights + n_rows_}, {y, y + n_rows_}, {inputs_, options, seed}});
    weights += n_rows_;
  }
}

void Boosting::grow(const double* rates, Index n_rates, int threads, float* trees) {
  const double entries = double(n_rows_ / n_blocks_ * options_.depth * (options_.n_tried + 3));
  parallel_for(n_bags(), kEntryWork * entries * double(n_rates * n_bags()), threads, [&](Index k) {
    Bag& bag = bags_[k];
    for (Index t = 0; t < n_rates; ++t) {
      float* tree = trees + (k * n_rates + t) * tree_size();
      const Index block = (n_grown_ + t + k) % n_blocks_, first = n_rows_ * block / n_blocks_;
      const Index n = n_rows_ * (block + 1) / n_blocks_ - first;
      bag.search.grow(first, n, &bag.residuals[first], &bag.weights[first], tree);
      for (Index w = kStepWeights * options_.depth; w < tree_size(); ++w)
        tree[w] *= float(rates[t]);
      subtract(tree, k);
    }
  });
  n_grown_ += n_rates;
}

void Boosting::retarget(const float* residuals, const float* weights) {
  for (Index k = 0; k < n_bags(); ++k) {
    std::copy_n(residuals + k * n_rows_, n_rows_, bags_[k].residuals.data());
    std::copy_n(weights + k * n_rows_, n_rows_, bags_[k].weights.data());
  }
}

void Boosting::subtract(const float* tree, Index bag) {
  const Index d = Index(sources_.size());
  const Layer layer{
      Activation::tree, double(options_.depth), 1, sources_.data(), d, d + bag, 0, tree_size(), d};
  const Tile<float> tile{values_.data(), nullptr, nullptr, nullptr, nullptr, n_rows_, stride_};
  kernels().f32.forward({&layer, 1, 1, d, d + n_bags(), tree_size()}, tree, tile, 1);
  const float* fitted = values_.data() + layer.first_value * stride_;
  for (Index i = 0; i < n_rows_; ++i) bags_[bag].residuals[i] -= fitted[i];
}

}  // namespace ogive
