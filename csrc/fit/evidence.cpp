#include "evidence.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "marquardt.hpp"
#include "noise.hpp"

namespace ogive {

namespace {

// The share of the rows that always counts as left over for estimating the noise.
constexpr double kLeastFreeRows = 0.1;
// The noise falls at most this fast, so that structure is found before detail is fitted.
constexpr double kNoiseFall = 0.3, kLeastNoise = 1e-10;
constexpr double kLeastVariance = 1e-14, kMostVariance = 1e4;
// The noise has settled once a round lowers it by less than this factor.
constexpr double kSettled = 1.05;
constexpr double kRoundsToCatchUp = 12;
constexpr Index kChunkRows = 1024;  // that the likelihood is given at a time

class EvidenceLoop {
 public:
  EvidenceLoop(Problem problem, const Likelihood& likelihood, Vector start,
               const Hyperprior& hyperprior, const EvidenceOptions& options)
      : problem_(std::move(problem)),
        likelihood_(likelihood),
        hyperprior_(hyperprior),
        options_(options),
        y_(problem_.y),
        group_ratio_(problem_.groups.variance),
        sample_weights_(problem_.precisions),
        search_(problem_, start),
        shape_(n(), 1.0),
        targets_(n()) {
    fit_.weights = std::move(start);
    fit_.fitted.resize(n());
    fit_.noise = options.learns_noise ? std::max(options.noise, options.pure_error.least) : 1;
    problem_.y = targets_.data();
    if (!likelihood.is_bounded_by_squares()) {
      problem_.row_costs = [this](double* f) {
        return over_rows(f, [&](Index i, double slope, double) { f[i] = 2 * slope; });
      };
    }
  }

  EvidenceFit run() {
    search_.damping = options_.damping;
    for (Index i = 0; i < options_.warm_up && !problem_.should_stop(); ++i) {
      score_rows(true);
      descend(false);
    }
    for (double last = kFailed, earlier = kFailed; assess(); ++fit_.rounds) {
      const double pace = std::max(fit_.evidence - earlier, 0.0) / 2;
      const bool is_outrun = fit_.evidence + kRoundsToCatchUp * pace < options_.bar;
      const bool settled = std::abs(fit_.evidence - last) < options_.tolerance;
      if (is_outrun || settled || fit_.rounds == options_.rounds || problem_.should_stop()) break;
      earlier = std::exchange(last, fit_.evidence);
      update_scales();
      search_.curvature.rescale(fit_.weights, update_noise());
      descend(true);
    }
    if (fit_.evidence != kFailed) {
      const Index rows = std::min(options_.leverage_rows, problem_.curvature_rows);
      fit_.leverages.resize(rows);
      search_.curvature.leverages(fit_.weights, rows, fit_.leverages.data());
      summarise();
    }
    fit_.scales = std::move(problem_.scales);
    fit_.precisions = std::move(problem_.precisions);
    return std::move(fit_);
  }

 private:
  static constexpr double kFailed = -std::numeric_limits<double>::infinity();

  Index n() const { return problem_.X.rows; }

  void summarise() {
    const Index p = hyperprior_.n_weights, first = Index(fit_.weights.size()) - p;
    Vector gammas(hyperprior_.n_groups);
    for (Index w = 0; w < p; ++w) {
      Index level = hyperprior_.n_levels - 1;
      while (level >= 0 && hyperprior_.groups[level * p + w] < 0) --level;
      if (level >= 0) gammas[hyperprior_.groups[level * p + w]] += fit_.gamma[first + w];
    }
    for (double gamma : gammas) fit_.n_variances += std::min(gamma, 1.0);

    const Index rows = problem_.curvature_rows;
    double mean = 0, square = 0;
    for (Index i = 0; i < rows; ++i) {
      const double value = std::log(fit_.noise * problem_.precisions[i] / sample_weights_[i]);
      mean += value / double(rows);
      square += value * value / double(rows);
    }
    fit_.unevenness = square - mean * mean;
  }

  void descend(bool linearised) {
    if (options_.descend) {
      fit_.weights = options_.descend(problem_, fit_.weights);
      return;
    }
    search_.restart(fit_.weights);
    for (Index step = 0; step < options_.steps; ++step) {
      if (step > 0 || !linearised) search_.curvature.linearise(search_.weights());
      const double before = search_.cost();
      if (!search_.step() || before - search_.cost() < 2 * options_.least_gain) break;
    }
    fit_.weights = search_.weights();
  }

  // Gives `use` each row's slope and weight at the outputs f, and returns twice the sum of costs.
  template <class Use>
  double over_rows(const double* f, Use use) const {
    double total = 0;
    for (Index first = 0; first < n(); first += kChunkRows) {
      const Index rows = std::min(kChunkRows, n() - first);
      double precisions[kChunkRows], shifted[kChunkRows];
      double costs[kChunkRows], slopes[kChunkRows], weights[kChunkRows];
      for (Index i = 0; i < rows; ++i) {
        precisions[i] = sample_weights_[first + i] * shape_[first + i] / fit_.noise;
        shifted[i] = f[first + i] + (options_.offsets ? options_.offsets[first + i] : 0);
      }
      likelihood_.terms({rows, y_ + first, shifted, precisions}, {costs, slopes, weights});
      for (Index i = 0; i < rows; ++i) {
        use(first + i, slopes[i], weights[i]);
        total += 2 * costs[i];
      }
    }
    return total;
  }

  // Fisher scoring: gives the problem the weighted squares that stand for the likelihood at the
  // present fit. Returns twice the negative log likelihood.
  double score_rows(bool moved) {
    if (moved) problem_.pass(fit_.weights).predict(fit_.fitted.data());
    const double total = over_rows(fit_.fitted.data(), [&](Index i, double slope, double weight) {
      problem_.precisions[i] = weight;
      targets_[i] = fit_.fitted[i] - slope / weight;
    });
    problem_.groups.variance = group_ratio_ * fit_.noise;
    const PureError& pure = options_.pure_error;
    return total + (options_.count + pure.freedom) * std::log(fit_.noise) +
           pure.freedom * pure.variance / fit_.noise;
  }

  // Lets the noise follow the fitted value if that pays. Returns the nats that it costs.
  double update_shape() {
    Vector squares(n());
    for (Index i = 0; i < n(); ++i) {
      squares[i] = problem_.precisions[i] / shape_[i] * std::pow(targets_[i] - fit_.fitted[i], 2);
    }
    return noise_shape(fit_.fitted.data(), squares.data(), n(), options_.count, shape_.data());
  }

  // Sums the squares of the scaled residuals. Returns what the groups add to twice the cost.
  double sum_squares() {
    Vector roots(n()), scaled(n());
    for (Index i = 0; i < n(); ++i) {
      roots[i] = std::sqrt(problem_.precisions[i]);
      scaled[i] = roots[i] * (targets_[i] - fit_.fitted[i]);
    }
    const auto sum = [&] {
      return std::inner_product(scaled.begin(), scaled.end(), scaled.begin(), 0.0);
    };
    const double independent = squares_ = sum();
    if (!problem_.has_groups()) return 0;
    Whitener whitener(problem_.groups, roots.data(), n());
    whitener.apply(scaled.data());
    squares_ = sum();
    return squares_ - independent + whitener.log_determinant();
  }

  // The Laplace step: the evidence, and how far the data determine each weight.
  bool assess() {
    double cost = score_rows(true);
    // While the noise still falls, residuals show where the fit is poor, not where the noise is.
    if (options_.learns_noise && options_.varying_noise && settled_) {
      const double price = update_shape();
      cost = score_rows(false) + 2 * price;
    }
    cost += sum_squares();
    fit_.evidence = kFailed;
    if (!std::isfinite(cost)) return false;
    search_.curvature.linearise(fit_.weights);
    if (!search_.curvature.factor(1)) return false;
    search_.curvature.determination(fit_.gamma);
    fit_.n_determined = std::accumulate(fit_.gamma.begin(), fit_.gamma.end(), 0.0);
    for (std::size_t w = 0; w < fit_.weights.size(); ++w) {
      if (problem_.scales[w] != 0) cost += std::pow(fit_.weights[w] / problem_.scales[w], 2);
    }
    fit_.evidence = -0.5 * (cost + search_.curvature.log_determinant());
    return true;
  }

  void update_scales() {
    const Index p = hyperprior_.n_weights, first = Index(fit_.weights.size()) - p;
    const double *weights = fit_.weights.data() + first, *gamma = fit_.gamma.data() + first;
    double* scales = problem_.scales.data() + first;
    Vector variances(hyperprior_.base, hyperprior_.base + p), squares, gammas;
    for (Index level = 0; level < hyperprior_.n_levels; ++level) {
      const std::int32_t* group = hyperprior_.groups + level * p;
      const double* strength = hyperprior_.strengths + level * p;
      squares.assign(hyperprior_.n_groups, 0);
      gammas.assign(hyperprior_.n_groups, 0);
      for (Index w = 0; w < p; ++w) {
        if (group[w] < 0) continue;
        squares[group[w]] += weights[w] * weights[w] / variances[w];
        gammas[group[w]] += gamma[w];
      }
      for (Index w = 0; w < p; ++w) {
        if (group[w] < 0) continue;
        variances[w] *= (squares[group[w]] + strength[w]) / (gammas[group[w]] + strength[w]);
      }
    }
    for (Index w = 0; w < p; ++w) {
      if (scales[w] == 0) continue;
      scales[w] = std::sqrt(std::clamp(variances[w], kLeastVariance, kMostVariance));
    }
  }

  // Returns the factor by which the precisions grew.
  double update_noise() {
    if (!options_.learns_noise) return 1;
    const double used = options_.rows_per_weight * fit_.n_determined;
    const PureError& pure = options_.pure_error;
    const double free = std::max(options_.count - used, kLeastFreeRows * options_.count);
    const double estimate =
        (fit_.noise * squares_ + pure.freedom * pure.variance) / (free + pure.freedom);
    const double gain =
        fit_.noise / std::max({estimate, kNoiseFall * fit_.noise, kLeastNoise, pure.least});
    settled_ = settled_ || gain < kSettled;
    fit_.noise /= gain;
    problem_.groups.variance /= gain;
    for (double& precision : problem_.precisions) precision *= gain;
    return gain;
  }

  Problem problem_;  // the weighted squares of the present round
  const Likelihood& likelihood_;
  const Hyperprior& hyperprior_;
  const EvidenceOptions& options_;
  const double* y_;
  const double group_ratio_;
  const Vector sample_weights_;
  Marquardt search_;
  EvidenceFit fit_{};
  Vector shape_;  // each row's relative precision
  Vector targets_;
  double squares_ = 0;
  bool settled_ = options_.settled;
};

}  // namespace

EvidenceFit fit_by_evidence(Problem problem, const Likelihood& likelihood, Vector start,
                            const Hyperprior& hyperprior, const EvidenceOptions& options) {
  return EvidenceLoop(std::move(problem), likelihood, std::move(start), hyperprior, options).run();
}

bool laplace(const Problem& problem, const Vector& weights, double* vectors, Index count,
             Index size) {
  Curvature curvature(problem);
  curvature.linearise(weights);
  if (!curvature.factor(1)) return false;
  curvature.root_times(vectors, count, size);
  return true;
}

}  // namespace ogive
