#include "term_search.hpp"

#include <cmath>
#include <numeric>

#include "../linalg/matrix.hpp"
#include "../util/parallel.hpp"

namespace ogive {

namespace {

// Candidates that go through the matrix products together: one register block.
constexpr Index kGroup = 4;
// A step's length starts at this share of theta's, then grows on success and shrinks on failure.
constexpr double kFirstStep = 0.5, kGrowth = 1.4, kShrink = 0.4;

double norm(const double* x, Index n) { return std::sqrt(std::inner_product(x, x + n, x, 0.0)); }

class Climber {
 public:
  Climber(const TermSearch& search) : search_(search), width_(search.n_inputs + 1) {
    const Index n = search.n_rows;
    inputs_ = inputs_memory_.matrix(width_, n);
    std::fill_n(inputs_[0], n, 1.0);
    for (Index j = 1; j < width_; ++j) std::copy_n(search.inputs + (j - 1) * n, n, inputs_[j]);
    // With the multiplier folded into r and Q, the activations are used as they are.
    against_ = against_memory_.matrix(search.n_spanned + 1, n);
    for (Index k = 0; k < against_.rows; ++k) {
      const double* row = k ? search.spanned + (k - 1) * n : search.residual;
      for (Index i = 0; i < n; ++i) against_[k][i] = row[i] * search.multiplier[i];
    }
  }

  // Takes n_steps from each of up to kGroup candidates, given by their numbers.
  void climb(const Index* numbers, Index count, Index n_steps, double* thetas,
             double* gains) const {
    thread_local Buffer memory[3];
    const Dense trials = memory[0].matrix(count, width_), slopes = memory[1].matrix(count, width_);
    const Dense uphill = memory[2].zeros(count, width_);
    double lengths[kGroup], tried[kGroup];
    for (Index step = 0; step <= n_steps; ++step) {
      for (Index c = 0; c < count; ++c) {
        const double* theta = thetas + numbers[c] * width_;
        if (step == 0) lengths[c] = kFirstStep * norm(theta + 1, width_ - 1);
        for (Index j = 0; j < width_; ++j) trials[c][j] = theta[j] + lengths[c] * uphill[c][j];
        constrain(trials[c]);
      }
      evaluate(trials, tried, step < n_steps ? &slopes : nullptr);
      for (Index c = 0; c < count; ++c) {
        const bool better = step == 0 || tried[c] > gains[numbers[c]];
        if (step > 0) lengths[c] *= better ? kGrowth : kShrink;
        if (!better) continue;
        gains[numbers[c]] = tried[c];
        std::copy_n(trials[c], width_, thetas + numbers[c] * width_);
        const double size = step < n_steps ? norm(slopes[c], width_) : 0;
        for (Index j = 0; j < width_; ++j) uphill[c][j] = size > 0 ? slopes[c][j] / size : 0;
      }
    }
  }

  double work(Index n_candidates, Index n_steps) const {
    const Index per_row = width_ + against_.rows + 30;
    return double(n_candidates) * double(2 * n_steps + 1) * double(search_.n_rows * per_row);
  }

 private:
  void constrain(double* theta) const {
    const double length = norm(theta + 1, width_ - 1);
    const double factor =
        length > 0 ? std::max(std::min(length, search_.longest), search_.shortest) / length : 1;
    for (Index j = 0; j < width_; ++j) theta[j] *= factor;
  }

  // The gains, and unless it is null the direction in which each grows fastest.
  void evaluate(const Dense& thetas, double* gains, const Dense* directions) const {
    thread_local Buffer memory[4];
    const DenseKernels& dense = kernels().dense;
    const Index n = search_.n_rows, count = thetas.rows;
    const Dense values = memory[0].matrix(count, n), slopes = memory[1].matrix(count, n);
    const Dense dots = memory[2].zeros(count, against_.rows), pulls = memory[3].matrix(count, n);
    dense.multiply(thetas.view(), inputs_, values, Write::assign);
    for (Index c = 0; c < count; ++c) {
      dense.activate(search_.activation, search_.shape, values[c], slopes[c], n);
    }
    dense.add_dots(values, against_, dots);

    double ratios[kGroup];
    for (Index c = 0; c < count; ++c) {
      double* weighted = pulls[c];
      for (Index i = 0; i < n; ++i) {
        weighted[i] = values[c][i] * search_.multiplier[i] * search_.multiplier[i];
      }
      alignas(64) double square[kPad] = {};
      dense.add_dots(pulls.block(c, 0, 1, n), values.block(c, 0, 1, n), {square, 1, 1, kPad});
      const double spanned = norm(dots[c] + 1, against_.rows - 1);
      // The last term covers the rounding in the difference.
      const double left =
          std::max(square[0] - spanned * spanned, 0.0) + search_.floor + 1e-12 * square[0];
      ratios[c] = dots[c][0] / left;
      gains[c] = std::isfinite(ratios[c] * dots[c][0]) ? ratios[c] * dots[c][0] : 0;
    }
    if (!directions) return;

    // d gain / d phi = 2 ratio (r + ratio Q'Q phi - ratio phi)
    for (Index c = 0; c < count; ++c) {
      const double ratio = ratios[c];
      for (Index i = 0; i < n; ++i) pulls[c][i] *= -ratio * ratio;
      dots[c][0] = ratio;
      for (Index k = 1; k < against_.rows; ++k) dots[c][k] *= ratio * ratio;
    }
    dense.multiply(dots.view(), against_, pulls, Write::add);
    for (Index c = 0; c < count; ++c) {
      for (Index i = 0; i < n; ++i) pulls[c][i] *= slopes[c][i];
      std::fill_n((*directions)[c], width_, 0.0);
    }
    dense.add_dots(pulls, inputs_, *directions);
  }

  const TermSearch& search_;
  Index width_;
  Buffer inputs_memory_, against_memory_;
  Dense inputs_, against_;
};

}  // namespace

void search_terms(const TermSearch& search, const std::vector<Heat>& heats, Index n_starts,
                  double* thetas, double* gains, int threads) {
  const Climber climber(search);
  std::vector<Index> ranking(n_starts);
  std::iota(ranking.begin(), ranking.end(), 0);
  const auto run = [&](Index count, Index n_steps) {
    const Index n_groups = (count + kGroup - 1) / kGroup;
    parallel_for(n_groups, climber.work(count, n_steps), threads, [&](Index group) {
      const Index first = group * kGroup;
      climber.climb(&ranking[first], std::min(kGroup, count - first), n_steps, thetas, gains);
    });
    std::stable_sort(ranking.begin(), ranking.end(),
                     [&](Index a, Index b) { return gains[a] > gains[b]; });
  };
  run(n_starts, 0);
  for (const Heat& heat : heats) run(std::min(heat.n_kept, n_starts), heat.n_steps);
}

}  // namespace ogive
