#include "tree_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ogive {

namespace {

constexpr Index kCoarseBins = 8;  // and one more, since they start at a random offset
constexpr Index kWidening = 3;    // from one width of a step's rise to the next that is tried

// How many times an input's bins are merged in pairs, to make them coarse.
int coarsening(const Bins& bins) {
  int shift = 0;
  while ((bins.size() - 1) >> shift >= kCoarseBins) ++shift;
  return shift;
}

// The least power of two in whose multiples `total` fills half a Cell, with a bit to spare.
float unit_for(double total) {
  int exponent = 0;
  std::frexp(total, &exponent);
  return std::ldexp(1.0f, std::clamp(exponent - 30, -100, 100));
}

}  // namespace

TreeSearch::TreeSearch(const std::vector<TreeInput>& inputs, const TreeOptions& options,
                       std::uint64_t seed)
    : inputs_(inputs), options_(options), random_(seed), merits_(inputs.size(), 1.0) {}

void TreeSearch::grow(Index first, Index n, const float* residuals, const float* weights,
                      float* tree) {
  first_row_ = first;
  leaves_ = {start_rows(n, residuals, weights)};
  slot_of_row_.assign(n, 1);
  node_of_slot_ = {-1, 0};
  for (int depth = 0; depth < options_.depth; ++depth, tree += kStepWeights) {
    draw_inputs();
    const Cut cut = best_cut();
    const TreeStep step = best_step(cut);
    split(step);
    tree[0] = float(cut.input), tree[1] = step.start, tree[2] = step.steepness;
  }
  // From the leaves' values to the coefficients of the products of steps.
  for (std::size_t bit = 1; bit < leaves_.size(); bit *= 2) {
    for (std::size_t i = 0; i < leaves_.size(); ++i) leaves_[i] -= i & bit ? leaves_[i ^ bit] : 0;
  }
  std::copy(leaves_.begin(), leaves_.end(), tree);
}

// Centres the residuals, and returns their mean.
float TreeSearch::start_rows(Index n, const float* residuals, const float* weights) {
  double sum = 0, squares = 0, total = 1e-30;
  for (Index i = 0; i < n; ++i) {
    const double weighted = weights[i] * residuals[i];
    sum += weighted, squares += weighted * residuals[i], total += weights[i];
  }
  const float mean = float(sum / total);
  // No sum of residuals exceeds this, by Cauchy and Schwarz, since steps only lower their squares.
  residual_unit_ = unit_for(std::sqrt(total * squares));
  weight_unit_ = unit_for(total);
  const float per_residual = 1 / residual_unit_, per_weight = 1 / weight_unit_;
  rows_.resize(n);
  residuals_.resize(n);
  weights_.resize(n);
  for (Index i = 0; i < n; ++i) {
    residuals_[i] = weights[i] * (residuals[i] - mean) * per_residual;
    weights_[i] = weights[i] * per_weight;
    rows_[i] = cell_of(residuals_[i], weights_[i]);
  }
  return mean;
}

TreeLevel TreeSearch::level() {
  const Index stride = 1 + round_up(Index(node_of_slot_.size()) - 1, kernels().f64.lanes);
  return {residuals_.data(),           weights_.data(), rows_.data(),   slot_of_row_.data(),
          Index(rows_.size()),         stride,          residual_unit_, weight_unit_,
          double(options_.least_rows), options_.ridge};
}

// A weighted draw without replacement: the inputs with the least exponential variates over weights.
void TreeSearch::draw_inputs() {
  keys_.resize(inputs_.size());
  for (std::size_t j = 0; j < keys_.size(); ++j) {
    const double uniform = (double(random_() >> 11) + 0.5) * 0x1p-53;
    keys_[j] = inputs_[j].bins.size() > 1 ? -std::log(uniform) / std::sqrt(merits_[j]) : HUGE_VAL;
  }
  tried_.resize(keys_.size());
  std::iota(tried_.begin(), tried_.end(), 0);
  const auto before = [&](Index a, Index b) {
    return std::pair(keys_[a], a) < std::pair(keys_[b], b);
  };
  std::partial_sort(tried_.begin(), tried_.begin() + options_.n_tried, tried_.end(), before);
  tried_.resize(options_.n_tried);
}

TreeSearch::Cut TreeSearch::best_cut() {
  const TreeLevel own = level();
  const Index size = (kCoarseBins + 1) * own.stride;
  Cell* cells = cell_memory_.get<Cell>(options_.n_tried * size);
  histograms_.clear();
  for (Index input : tried_) {
    const Bins& bins = inputs_[input].bins;
    const int shift = coarsening(bins), offset = int(random_() % (1u << shift));
    const Index n_bins = 1 + ((bins.size() - 1 + offset) >> shift);
    histograms_.push_back({bins.of_row.data() + first_row_, offset, shift, n_bins, cells});
    cells += size;
  }
  kernels().splits.fill(own, histograms_.data(), options_.n_tried);

  Cut best{tried_[0], 1};
  double best_gain = 0, gains[kCoarseBins];
  for (Index k = 0; k < options_.n_tried; ++k) {
    const Histogram& histogram = histograms_[k];
    kernels().splits.jump_gains(own, histogram, room_.get<double>(kCoarseBins * kPad), gains);
    for (Index cut = 1; cut < histogram.n_bins; ++cut) {
      if (!(gains[cut - 1] > best_gain)) continue;
      best = {tried_[k], (cut << histogram.shift) - histogram.offset};
      best_gain = gains[cut - 1];
    }
  }
  return best;
}

// Steps near the cut that rise from the centre of one bin to that of another. Each is scored as a
// straight ramp, since running sums over the bins give that one's gain at once.
TreeStep TreeSearch::best_step(Cut cut) {
  const Bins& bins = inputs_[cut.input].bins;
  const Index n_bins = bins.size(), reach = Index(1) << coarsening(bins);
  const float* values = inputs_[cut.input].values + first_row_;
  if (n_bins < 2) return {values, 0, 0};
  ramps_.clear();
  for (Index width = 1; width < n_bins; width *= kWidening) {
    const Index spacing = (width + 1) / 2, end = std::min(cut.bin + reach + width / 2, n_bins);
    Index middle = std::max(cut.bin - reach - width / 2, Index(0)) + 1 + Index(random_() % spacing);
    for (; middle < end; middle += spacing) {
      const Index low = std::max(middle - 1 - width / 2, Index(0));
      const Index high = std::min(middle + width / 2, n_bins - 1);
      if (bins.centres[high] > bins.centres[low]) ramps_.push_back({low, high});
    }
  }

  const TreeLevel own = level();
  const Index n_ramps = Index(ramps_.size());
  const Histogram histogram{bins.of_row.data() + first_row_, 0, 0, n_bins,
                            cell_memory_.get<Cell>(n_bins * own.stride)};
  kernels().splits.fill(own, &histogram, 1);
  gains_.resize(n_ramps);
  kernels().splits.ramp_gains(own, histogram, bins.centres.data(), ramps_.data(), n_ramps,
                              room_.get<double>((n_ramps + kMoments * n_bins) * kPad),
                              gains_.data());
  Ramp best{0, n_bins - 1};
  double best_gain = 0;
  for (Index i = 0; i < n_ramps; ++i) {
    if (gains_[i] > best_gain) best_gain = gains_[i], best = ramps_[i];
  }
  merits_[cut.input] += best_gain;
  const float start = bins.centres[best.low];
  return {values, start, 1 / (bins.centres[best.high] - start)};
}

void TreeSearch::split(const TreeStep& step) {
  const int n_slots = int(node_of_slot_.size());
  const TreeLevel own = level();
  ChildSums sums;
  ChildUpdate updates[kMostChildren];
  for (Cell* cells : {sums.plain, sums.by_step, sums.rest}) std::fill_n(cells, 2 * n_slots, 0);
  std::fill_n(updates, 2, ChildUpdate{});
  kernels().splits.sum_children(own, step, sums);

  const std::size_t n_nodes = leaves_.size();
  leaves_.resize(2 * n_nodes);
  for (std::size_t i = 2 * n_nodes; i-- > 0;) leaves_[i] = leaves_[i / 2];
  const bool last = 2 * n_nodes == std::size_t(1) << options_.depth;
  const double least = double(options_.least_rows);
  int parents[kMostChildren / 2];
  std::copy_n(node_of_slot_.begin(), n_slots, parents);
  node_of_slot_.resize(1);
  for (int u = 1; u < n_slots; ++u) {
    const auto of_node = [u](const Cell* cells) { return cells[2 * u] + cells[2 * u + 1]; };
    const Cell plain = of_node(sums.plain), by_step = of_node(sums.by_step);
    const double counts[] = {upper_of(sums.rest[2 * u]), upper_of(sums.rest[2 * u + 1])};
    float mean = 0, coefficient = 0;
    if (std::min(counts[0], counts[1]) >= least && lower_of(plain) > 0) {
      const double share = lower_of(by_step) / lower_of(plain);
      const double covariance = upper_of(by_step) - share * upper_of(plain);
      const double variance = lower_of(of_node(sums.rest)) - share * lower_of(by_step);
      mean = float(share);
      coefficient = float(covariance * residual_unit_ /
                          (std::max(variance, 0.0) * weight_unit_ + options_.ridge));
    }
    for (int side = 0; side < 2; ++side) {
      leaves_[2 * parents[u] + side] += coefficient * (float(side) - mean);
      const bool splits_again = !last && counts[side] >= 2 * least;
      updates[2 * u + side] = {mean, coefficient,
                               std::uint8_t(splits_again ? node_of_slot_.size() : 0)};
      if (splits_again) node_of_slot_.push_back(2 * parents[u] + side);
    }
  }
  if (!last) kernels().splits.pass_rows_down(own, step, updates);
}

}  // namespace ogive
