#include "tree_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ogive {

namespace {

constexpr Index kCoarseBins = 8;  // and one more, since they start at a random offset
constexpr Index kTogether = 4;    // inputs whose histograms are filled in one pass over the rows
constexpr Index kWidening = 3;    // from one width of a step's rise to the next that is tried

// How many times an input's bins are merged in pairs, to make them coarse.
int coarsening(const Bins& bins) {
  int shift = 0;
  while ((bins.size() - 1) >> shift >= kCoarseBins) ++shift;
  return shift;
}

}  // namespace

TreeSearch::TreeSearch(const std::vector<TreeInput>& inputs, const TreeOptions& options,
                       std::uint64_t seed)
    : inputs_(inputs), options_(options), random_(seed), merits_(inputs.size(), 1.0) {}

void TreeSearch::grow(Index first, Index n, const float* residuals, const float* weights,
                      float* tree) {
  double sum = 0, total = 1e-30;
  for (Index i = 0; i < n; ++i) sum += weights[i] * residuals[i], total += weights[i];
  const float mean = float(sum / total);
  first_row_ = first;
  rows_.resize(n);
  for (Index i = 0; i < n; ++i) rows_[i] = {weights[i] * (residuals[i] - mean), weights[i]};
  slot_of_row_.assign(n, 1);
  node_of_slot_ = {-1, 0};
  leaves_ = {mean};
  for (int level = 0; level < options_.depth; ++level, tree += kStepWeights) {
    draw_inputs();
    const Step step = best_step(best_cut());
    split(step);
    tree[0] = float(step.input), tree[1] = step.start, tree[2] = step.steepness;
  }
  // From the leaves' values to the coefficients of the products of steps.
  for (std::size_t bit = 1; bit < leaves_.size(); bit *= 2) {
    for (std::size_t i = 0; i < leaves_.size(); ++i) leaves_[i] -= i & bit ? leaves_[i ^ bit] : 0;
  }
  std::copy(leaves_.begin(), leaves_.end(), tree);
}

// A weighted draw without replacement: the inputs with the least exponential variates over weights.
void TreeSearch::draw_inputs() {
  std::vector<double>& keys = moments_;
  keys.resize(inputs_.size());
  for (std::size_t j = 0; j < keys.size(); ++j) {
    const double uniform = (double(random_() >> 11) + 0.5) * 0x1p-53;
    keys[j] = inputs_[j].bins.size() > 1 ? -std::log(uniform) / std::sqrt(merits_[j]) : HUGE_VAL;
  }
  tried_.resize(keys.size());
  std::iota(tried_.begin(), tried_.end(), 0);
  const auto before = [&](Index a, Index b) {
    return std::pair(keys[a], a) < std::pair(keys[b], b);
  };
  std::partial_sort(tried_.begin(), tried_.begin() + options_.n_tried, tried_.end(), before);
  tried_.resize(options_.n_tried);
}

TreeSearch::Cut TreeSearch::best_cut() {
  const Index n_slots = Index(node_of_slot_.size()), size = (kCoarseBins + 1) * n_slots;
  const float least = float(options_.least_rows), ridge = float(options_.ridge);
  Cut best{tried_[0], 1};
  float best_gain = 0;
  for (Index group = 0; group < options_.n_tried; group += kTogether) {
    const Index count = std::min(kTogether, options_.n_tried - group);
    histograms_.assign(kTogether * size, Sums{});
    const std::uint8_t* bins[kTogether];
    Index offsets[kTogether];
    std::uint16_t places[kTogether][Bins::kMost];  // of each fine bin's slot 0 in the histograms
    for (Index k = 0; k < kTogether; ++k) {
      const Bins& own = inputs_[tried_[group + k % count]].bins;
      const int shift = coarsening(own);
      bins[k] = own.of_row.data() + first_row_;
      offsets[k] = Index(random_() % (1u << shift));
      for (Index b = 0; b < own.size(); ++b) {
        places[k][b] = std::uint16_t(k * size + ((b + offsets[k]) >> shift) * n_slots);
      }
    }
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Sums row = rows_[i];
      Sums* slot = histograms_.data() + slot_of_row_[i];
      for (Index k = 0; k < kTogether; ++k) {
        Sums& cell = slot[places[k][bins[k][i]]];
        cell = {cell.residual + row.residual, cell.weight + row.weight};
      }
    }
    for (Index k = 0; k < count; ++k) {
      Sums* below = histograms_.data() + k * size;
      for (Index i = n_slots; i < size; ++i) {
        below[i].residual += below[i - n_slots].residual;
        below[i].weight += below[i - n_slots].weight;
      }
      const Sums* all = below + size - n_slots;
      for (Index cut = 1; cut <= kCoarseBins; ++cut, below += n_slots) {
        float gain = 0;
        for (Index u = 1; u < n_slots; ++u) {
          const float weight = below[u].weight, share = weight / (all[u].weight + 1e-9f);
          const float covariance = below[u].residual - share * all[u].residual;
          const bool splits = std::min(weight, all[u].weight - weight) >= least;
          gain += float(splits) * covariance * covariance / (weight * (1 - share) + ridge);
        }
        if (!(gain > best_gain)) continue;
        const Index input = tried_[group + k];
        best = {input, (cut << coarsening(inputs_[input].bins)) - offsets[k]};
        best_gain = gain;
      }
    }
  }
  return best;
}

// Steps near the cut that rise from the centre of one bin to that of another. Each is scored as a
// straight ramp, since running sums over the bins give that one's gain at once.
TreeSearch::Step TreeSearch::best_step(Cut cut) {
  const Bins& bins = inputs_[cut.input].bins;
  const Index n_slots = Index(node_of_slot_.size()), n_bins = bins.size();
  if (n_bins < 2) return {cut.input, 0, 0};
  histograms_.assign(n_bins * n_slots, Sums{});
  const std::uint8_t* of_row = bins.of_row.data() + first_row_;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    Sums& cell = histograms_[of_row[i] * n_slots + slot_of_row_[i]];
    cell = {cell.residual + rows_[i].residual, cell.weight + rows_[i].weight};
  }
  // For each bin, moment and slot: the sum over the lower bins. x is a bin's centre.
  enum { kR, kRX, kW, kWX, kWXX, kMoments };
  moments_.resize((n_bins + 1) * kMoments * n_slots);
  const auto below = [&](Index bin, int moment) {
    return moments_.data() + (bin * kMoments + moment) * n_slots;
  };
  std::fill_n(moments_.begin(), kMoments * n_slots, 0.0);
  for (Index b = 0; b < n_bins; ++b) {
    const double x = bins.centres[b];
    for (Index u = 1; u < n_slots; ++u) {
      const double r = histograms_[b * n_slots + u].residual,
                   w = histograms_[b * n_slots + u].weight;
      const double terms[] = {r, r * x, w, w * x, w * x * x};
      for (int m = 0; m < kMoments; ++m) below(b + 1, m)[u] = below(b, m)[u] + terms[m];
    }
  }
  const auto gain_of = [&](Index low, Index high) {
    const double start = bins.centres[low], slope = 1 / (bins.centres[high] - start);
    double gain = 0;
    for (Index u = 1; u < n_slots; ++u) {
      const auto rising = [&](int m) { return below(high, m)[u] - below(low + 1, m)[u]; };
      const auto above = [&](int m) { return below(n_bins, m)[u] - below(high, m)[u]; };
      const double total = below(n_bins, kW)[u], rise = rising(kWX) - start * rising(kW);
      const double sum = slope * rise + above(kW), mean = sum / (total + 1e-9);
      const double squares = slope * slope * (rising(kWXX) - start * (rising(kWX) + rise));
      const double covariance =
          slope * (rising(kRX) - start * rising(kR)) + above(kR) - mean * below(n_bins, kR)[u];
      const bool splits = std::min(sum, total - sum) >= double(options_.least_rows);
      gain += double(splits) * covariance * covariance /
              (squares + above(kW) - mean * sum + options_.ridge);
    }
    return gain;
  };

  const Index reach = Index(1) << coarsening(bins);
  Index best_low = 0, best_high = n_bins - 1;
  double best_gain = 0;
  for (Index width = 1; width < n_bins; width *= kWidening) {
    const Index spacing = (width + 1) / 2, end = std::min(cut.bin + reach + width / 2, n_bins);
    Index middle = std::max(cut.bin - reach - width / 2, Index(0)) + 1 + Index(random_() % spacing);
    for (; middle < end; middle += spacing) {
      const Index low = std::max(middle - 1 - width / 2, Index(0));
      const Index high = std::min(middle + width / 2, n_bins - 1);
      const double gain = bins.centres[high] > bins.centres[low] ? gain_of(low, high) : 0;
      if (gain > best_gain) best_gain = gain, best_low = low, best_high = high;
    }
  }
  merits_[cut.input] += best_gain;
  return {cut.input, bins.centres[best_low],
          1 / (bins.centres[best_high] - bins.centres[best_low])};
}

void TreeSearch::split(const Step& step) {
  const Index n = Index(rows_.size());
  const float* x = inputs_[step.input].values + first_row_;
  steps_.resize(n);
  // Three loops, since compilers would turn one into branches that cannot be predicted.
  const float start = step.start, steepness = step.steepness;
  for (Index i = 0; i < n; ++i) steps_[i] = std::max((x[i] - start) * steepness, 0.0f);
  for (float& t : steps_) t = std::min(t, 1.0f);
  for (float& t : steps_) t = t * t * (3 - 2 * t);
  struct Node {
    float w, r, ws, rs, wss;  // sums over its rows, where s is the step
    int count, upper_count;
  };
  struct Outcome {
    float mean, coefficient;
    std::uint8_t slots[2];  // of its children
  };
  constexpr int kMostSlots = (1 << (kMaxTreeDepth - 1)) + 1;
  Node nodes[kMostSlots] = {};
  Outcome outcomes[kMostSlots] = {};
  for (Index i = 0; i < n; ++i) {
    const float s = steps_[i], w = rows_[i].weight, r = rows_[i].residual;
    Node& node = nodes[slot_of_row_[i]];
    node.w += w, node.r += r, node.ws += w * s, node.rs += r * s, node.wss += w * s * s;
    node.count += w > 0, node.upper_count += (w > 0) & (s > 0.5f);
  }

  const std::size_t n_nodes = leaves_.size();
  leaves_.resize(2 * n_nodes);
  for (std::size_t i = 2 * n_nodes; i-- > 0;) leaves_[i] = leaves_[i / 2];
  const bool last = 2 * n_nodes == std::size_t(1) << options_.depth;
  const Index least = options_.least_rows;
  const int n_slots = int(node_of_slot_.size());
  int parents[kMostSlots];
  std::copy_n(node_of_slot_.begin(), n_slots, parents);
  node_of_slot_.resize(1);
  for (int u = 1; u < n_slots; ++u) {
    const Node& node = nodes[u];
    Outcome& outcome = outcomes[u];
    const int counts[] = {node.count - node.upper_count, node.upper_count};
    if (std::min(counts[0], counts[1]) >= least) {
      outcome.mean = node.ws / node.w;
      outcome.coefficient = (node.rs - outcome.mean * node.r) /
                            (node.wss - outcome.mean * node.ws + float(options_.ridge));
    }
    for (int side = 0; side < 2; ++side) {
      leaves_[2 * parents[u] + side] += outcome.coefficient * (float(side) - outcome.mean);
      if (last || counts[side] < 2 * least) continue;
      outcome.slots[side] = std::uint8_t(node_of_slot_.size());
      node_of_slot_.push_back(2 * parents[u] + side);
    }
  }
  for (Index i = 0; i < n && !last; ++i) {
    const Outcome& outcome = outcomes[slot_of_row_[i]];
    rows_[i].residual -= rows_[i].weight * outcome.coefficient * (steps_[i] - outcome.mean);
    slot_of_row_[i] = outcome.slots[steps_[i] > 0.5f];
  }
}

}  // namespace ogive
