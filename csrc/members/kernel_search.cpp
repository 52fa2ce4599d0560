#include "kernel_search.hpp"

#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

#include "../fit/noise.hpp"
#include "../linalg/matrix.hpp"

namespace ogive {

namespace {

// A hyperparameter with the slope g gets the damping (|g| + kLeastSlope) / radius, so it moves by
// about the radius at most. The information alone vanishes for a variance on its way to zero.
constexpr double kFirstRadius = 0.8, kMostRadius = 4, kLeastSlope = 0.1;
// Logarithms: of the factors on the scales that are tried after a descent, and of that on the
// noise.
constexpr double kShortenings[] = {1.2, 2.6}, kNoiseDrop = 2.5;
constexpr double kShorteningPrice = 3;  // nats, since a very short scale can pass for noise
constexpr int kAttempts = 4, kConjugateSteps = 30;

double dot(const Vector& a, const Vector& b) {
  return ogive::dot(a.data(), b.data(), Index(a.size()));
}

class Search {
 public:
  Search(const KernelProblem& problem, const double* weights, const KernelPrior& prior,
         const KernelSearchOptions& options)
      : at_(problem.at), prior_(prior), options_(options) {
    const Index n = std::min(problem.inputs.columns, options.block_rows * options.n_blocks);
    const Index count = (n - 1) / options.block_rows + 1;
    for (Index k = 0; k < count; ++k) {
      ends_.push_back((k + 1) * n / count);
      blocks_.emplace_back(problem, ends_[k], ends_[k + 1] - ends_[k], scratch_);
    }
    this->weights.assign(weights, weights + ends_.back());
    left_out.resize(ends_.back());
    roots_ = memory_[0].matrix(ends_.back(), at_.size());
    const auto bound = [&](Index end, double low, double high) {
      lows_.resize(end, low);
      highs_.resize(end, high);
    };
    bound(at_.lambda(0), -9, 3);
    bound(at_.amplitude(0), -3, 3);
    bound(at_.additive(0), -12, 9);
    bound(at_.noise(), -10, 2);
    bound(at_.size(), std::log(std::clamp(prior.pure_error.least, std::exp(-18.0), 1.0)), 1);
  }

  // Moves theta downhill, and returns its cost.
  double descend(Vector& theta, Index max_steps) {
    double cost = evaluate(theta), radius = kFirstRadius;
    for (Index step = 0; step < max_steps && std::isfinite(cost); ++step) {
      if (options_.should_stop()) break;
      const Vector gradient = differentiate(theta);
      double fall = 0;
      for (int attempt = 0; attempt < kAttempts && !(fall > 0); ++attempt) {
        if (options_.should_stop()) return cost;
        Vector trial = newton_step(theta, gradient, radius);
        const double linear_fall = -dot(trial, gradient);
        for (Index k = 0; k < at_.size(); ++k) trial[k] += theta[k];
        fall = cost - evaluate(trial);
        if (fall > 0) theta = std::move(trial);
        // On an undamped quadratic, the fall is half of the linear one.
        radius *= fall > 0.45 * linear_fall  ? 2
                  : fall > 0.2 * linear_fall ? 1
                  : fall > 0                 ? 0.5
                                             : 0.25;
        radius = std::min(radius, kMostRadius);
      }
      if (fall > 0) cost -= fall;
      if (!(fall > options_.tolerance)) break;
    }
    return cost;
  }

  // What a descent took for noise may be detail at a much shorter scale, past a plateau of the
  // cost. Descends from there if that is lower. Returns theta's cost.
  double try_shorter_scales(Vector& theta, double cost, const Vector& start) {
    const Index s = at_.n_scales - 1;
    for (double shortening : kShortenings) {
      if (options_.should_stop()) break;
      Vector trial = theta;
      for (Index c = 0; c < at_.n_inputs; ++c) {
        trial[at_.scale(s, c)] =
            std::max(theta[at_.scale(s, c)], start[at_.scale(s, c)]) + shortening;
      }
      trial[at_.amplitude(s)] = std::max(theta[at_.amplitude(s)], theta[at_.noise()]);
      trial[at_.noise()] -= kNoiseDrop;
      if (!(evaluate(trial) < cost - kShorteningPrice)) continue;
      theta = std::move(trial);
      return descend(theta, options_.max_steps);
    }
    return cost;
  }

  Vector weights, left_out;  // for the blocks' rows

 private:
  // The Gaussian priors' precision matrix, times v.
  Vector prior_times(const Vector& v) const {
    Vector out(v.size()), means(at_.n_inputs);
    for (Index s = 0; s < at_.n_scales; ++s) {
      const auto own = v.begin() + at_.scale(s, 0);
      const double mean = std::accumulate(own, own + at_.n_inputs, 0.0) / double(at_.n_inputs);
      for (Index c = 0; c < at_.n_inputs; ++c) {
        out[at_.scale(s, c)] = (prior_.hold + prior_.tie) * (own[c] - mean);
        means[c] += (own[c] - mean) / double(at_.n_scales);
      }
    }
    for (Index c = 0; c < at_.n_inputs; ++c) {
      for (Index s = 0; s < at_.n_scales; ++s) out[at_.scale(s, c)] -= prior_.tie * means[c];
      out[at_.lambda(c)] = prior_.warp * v[at_.lambda(c)];
    }
    const auto& kinds = prior_.kinds;
    Vector sums(kinds.empty() ? 0 : *std::max_element(kinds.begin(), kinds.end()) + 1);
    Vector counts(sums.size());
    for (Index k = 0; k < at_.n_sets; ++k) sums[kinds[k]] += v[at_.additive(k)], ++counts[kinds[k]];
    for (Index k = 0; k < at_.n_sets; ++k) {
      const double mean = sums[kinds[k]] / counts[kinds[k]];
      out[at_.additive(k)] = prior_.additive * (v[at_.additive(k)] - mean);
    }
    return out;
  }

  // The replicates' squared deviations over twice the noise's variance.
  double pure_misfit(const Vector& theta) const {
    const PureError& pure = prior_.pure_error;
    return 0.5 * pure.freedom * pure.variance * std::exp(-theta[at_.noise()]);
  }

  // Also brings theta within its bounds.
  double evaluate(Vector& theta) {
    for (Index k = 0; k < at_.size(); ++k) theta[k] = std::clamp(theta[k], lows_[k], highs_[k]);
    double cost = 0.5 * dot(theta, prior_times(theta)) + pure_misfit(theta) +
                  0.5 * prior_.pure_error.freedom * theta[at_.noise()];
    for (KernelEvidence& block : blocks_) cost += block.cost(theta, weights.data());
    return cost;
  }

  Vector differentiate(const Vector& theta) {
    Vector gradient = prior_times(theta);
    gradient[at_.noise()] += 0.5 * prior_.pure_error.freedom - pure_misfit(theta);
    for (std::size_t k = 0; k < blocks_.size(); ++k) {
      const Dense roots = roots_.block(ends_[k], 0, ends_[k + 1] - ends_[k], at_.size());
      blocks_[k].derivatives(theta, gradient.data(), roots, left_out.data());
    }
    return gradient;
  }

  // (The information + the prior's precision + diag(damping)) v.
  Vector curvature_times(const Vector& v, const Vector& damping) {
    const Dense row = memory_[1].matrix(1, at_.size()), along = memory_[2].zeros(1, roots_.rows);
    std::copy(v.begin(), v.end(), row.data);
    kernels().dense.add_dots(row, roots_, along);
    kernels().dense.multiply(along.view(), roots_, row, Write::assign);
    Vector out = prior_times(v);
    for (Index k = 0; k < at_.size(); ++k) out[k] += 0.5 * row.data[k] + damping[k] * v[k];
    return out;
  }

  // By conjugate gradients, since there may be thousands of inputs. What presses on a bound stays.
  Vector newton_step(const Vector& theta, const Vector& gradient, double radius) {
    const Index p = at_.size();
    Vector damping(p), preconditioner(p), step(p), residual(p), direction(p), scaled(p);
    column_squares(roots_, preconditioner.data());
    // With few rows for each input, the scales share the steepest one's damping. Otherwise an input
    // whose slight slope is chance would be switched on as fast as one that matters.
    double steepest = 0;
    for (Index k = 0; k < at_.lambda(0); ++k) steepest = std::max(steepest, std::abs(gradient[k]));
    steepest *= std::min(2 * double(at_.n_inputs) / double(roots_.rows), 2.0);
    for (Index k = 0; k < p; ++k) {
      damping[k] =
          (std::abs(gradient[k]) + kLeastSlope + (k < at_.lambda(0) ? steepest : 0)) / radius;
      if (k == at_.noise()) damping[k] += pure_misfit(theta);
      const bool stays = theta[k] == (gradient[k] > 0 ? lows_[k] : highs_[k]);
      const double own = k >= at_.lambda(0) && k < at_.amplitude(0) ? prior_.warp : prior_.hold;
      preconditioner[k] = stays ? 0 : 1 / (0.5 * preconditioner[k] + damping[k] + own);
      residual[k] = -gradient[k];
    }
    double size = 0, first_size = 0;
    for (int i = 0; i < kConjugateSteps; ++i) {
      for (Index k = 0; k < p; ++k) scaled[k] = preconditioner[k] * residual[k];
      const double before = std::exchange(size, dot(scaled, residual));
      if (i == 0) first_size = size;
      if (!(size > 1e-4 * first_size)) break;
      for (Index k = 0; k < p; ++k)
        direction[k] = scaled[k] + (i ? size / before : 0) * direction[k];
      const Vector change = curvature_times(direction, damping);
      const double length = size / dot(direction, change);
      for (Index k = 0; k < p; ++k) {
        step[k] += length * direction[k];
        residual[k] -= length * change[k];
      }
    }
    return step;
  }

  const Hyperparameters at_;
  const KernelPrior& prior_;
  const KernelSearchOptions& options_;
  KernelEvidence::Scratch scratch_;
  std::deque<KernelEvidence> blocks_;
  std::vector<Index> ends_{0};
  Vector lows_, highs_;
  Dense roots_;
  Buffer memory_[3];
};

}  // namespace

KernelChoice search_kernel(const KernelProblem& problem, const double* weights, const Vector& start,
                           const KernelPrior& prior, const KernelSearchOptions& options) {
  Search search(problem, weights, prior, options);
  Vector theta = start;
  const double cost =
      search.try_shorter_scales(theta, search.descend(theta, options.max_steps), start);
  KernelChoice even{theta, false};
  if (!options.varying_noise || options.should_stop()) return even;

  const Index n = Index(search.left_out.size());
  Vector fitted(n), squares(n), shape(n);
  double count = 0;
  for (Index i = 0; i < n; ++i) {
    fitted[i] = problem.y[i] - search.left_out[i];
    squares[i] = weights[i] * search.left_out[i] * search.left_out[i];
    count += std::min(weights[i], 1.0);
  }
  const double price = noise_shape(fitted.data(), squares.data(), n, count, shape.data());
  if (price == 0) return even;
  for (Index i = 0; i < n; ++i) search.weights[i] *= shape[i];
  const bool is_better = search.descend(theta, options.max_steps / 4 + 1) + price < cost;
  return is_better ? KernelChoice{theta, true} : even;
}

}  // namespace ogive
