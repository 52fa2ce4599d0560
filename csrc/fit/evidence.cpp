#include "evidence.hpp"

#include <cmath>
#include <limits>
#include <numeric>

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

class EvidenceLoop {
 public:
  EvidenceLoop(Problem& problem, Vector start, const Hyperprior& hyperprior,
               const EvidenceOptions& options)
      : problem_(problem),
        hyperprior_(hyperprior),
        options_(options),
        sample_weights_(problem.precisions),
        search_(problem, start),
        fit_{std::move(start), {}, Vector(problem.X.rows), {}, options.noise, kFailed, 0},
        shape_(problem.X.rows, 1.0) {}

  EvidenceFit run() {
    set_precisions();
    search_.damping = options_.damping;
    for (Index i = 0; i < options_.warm_up && !problem_.should_stop(); ++i) descend(false);
    for (double previous = kFailed; assess(); previous = fit_.evidence, ++fit_.rounds) {
      const bool settled = std::abs(fit_.evidence - previous) < options_.tolerance;
      if (settled || fit_.rounds == options_.rounds || problem_.should_stop()) break;
      update_scales();
      search_.curvature.rescale(fit_.weights, update_noise());
      descend(true);
    }
    if (fit_.evidence != kFailed) {
      const Index rows = std::min(options_.leverage_rows, problem_.curvature_rows);
      fit_.leverages.resize(rows);
      search_.curvature.leverages(fit_.weights, rows, fit_.leverages.data());
    }
    return std::move(fit_);
  }

 private:
  static constexpr double kFailed = -std::numeric_limits<double>::infinity();

  Index n() const { return problem_.X.rows; }

  double square(Index i) const {
    return sample_weights_[i] * std::pow(problem_.y[i] - fit_.fitted[i], 2);
  }

  void descend(bool linearised) {
    if (options_.descend) {
      fit_.weights = options_.descend(problem_, fit_.weights);
      return;
    }
    search_.restart(fit_.weights);
    for (Index step = 0; step < options_.steps; ++step) {
      if (step > 0 || !linearised) search_.curvature.linearise(search_.weights());
      if (!search_.step()) break;
    }
    fit_.weights = search_.weights();
  }

  void set_precisions() {
    for (Index i = 0; i < n(); ++i) {
      problem_.precisions[i] = sample_weights_[i] * shape_[i] / fit_.noise;
    }
  }

  // Weighs the rows afresh. Returns twice the negative log likelihood.
  double weigh_rows() {
    const double tails = options_.tails;
    problem_.pass(fit_.weights).predict(fit_.fitted.data());
    // Student's weights, with the shape so far.
    const auto discount = [&](Index i) {
      return tails ? (tails + 1) / (tails + square(i) * shape_[i] / fit_.noise) : 1;
    };
    double cost = options_.count * std::log(fit_.noise);
    // While the noise still falls, residuals show where the fit is poor, not where the noise is.
    if (options_.varying_noise && settled_) {
      Vector& kept = problem_.precisions;  // free until they are set below
      for (Index i = 0; i < n(); ++i) kept[i] = square(i) * discount(i);
      cost += 2 * noise_shape(fit_.fitted.data(), kept.data(), n(), options_.count, shape_.data());
    }
    set_precisions();
    for (Index i = 0; i < n(); ++i) {
      const double scaled = square(i) * shape_[i] / fit_.noise;
      cost += tails ? (tails + 1) * std::log1p(scaled / tails) : scaled;
      problem_.precisions[i] *= discount(i);
    }
    return cost;
  }

  // The Laplace step: the evidence, and how far the data determine each weight.
  bool assess() {
    double cost = weigh_rows();
    fit_.evidence = kFailed;
    if (!std::isfinite(cost)) return false;
    search_.curvature.linearise(fit_.weights);
    if (!search_.curvature.factor(1)) return false;
    search_.curvature.determination(fit_.gamma);
    for (std::size_t w = 0; w < fit_.weights.size(); ++w) {
      if (problem_.scales[w] != 0) cost += std::pow(fit_.weights[w] / problem_.scales[w], 2);
    }
    fit_.evidence = -0.5 * (cost + search_.curvature.log_determinant());
    return true;
  }

  void update_scales() {
    const Index p = Index(fit_.weights.size());
    Vector& scales = problem_.scales;
    Vector variances(hyperprior_.base, hyperprior_.base + p), squares, gammas;
    for (Index level = 0; level < hyperprior_.n_levels; ++level) {
      const std::int32_t* group = hyperprior_.groups + level * p;
      const double* strength = hyperprior_.strengths + level * p;
      squares.assign(hyperprior_.n_groups, 0);
      gammas.assign(hyperprior_.n_groups, 0);
      for (Index w = 0; w < p; ++w) {
        if (group[w] < 0) continue;
        squares[group[w]] += fit_.weights[w] * fit_.weights[w] / variances[w];
        gammas[group[w]] += fit_.gamma[w];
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
    double sum = 0;
    for (Index i = 0; i < n(); ++i) {
      sum += problem_.precisions[i] * std::pow(problem_.y[i] - fit_.fitted[i], 2);
    }
    const double used =
        options_.rows_per_weight * std::accumulate(fit_.gamma.begin(), fit_.gamma.end(), 0.0);
    const double estimate =
        fit_.noise * sum / std::max(options_.count - used, kLeastFreeRows * options_.count);
    const double gain = fit_.noise / std::max({estimate, kNoiseFall * fit_.noise, kLeastNoise});
    settled_ = settled_ || gain < kSettled;
    fit_.noise /= gain;
    for (double& precision : problem_.precisions) precision *= gain;
    return gain;
  }

  Problem& problem_;
  const Hyperprior& hyperprior_;
  const EvidenceOptions& options_;
  const Vector sample_weights_;
  Marquardt search_;
  EvidenceFit fit_;
  Vector shape_;
  bool settled_ = options_.settled;
};

}  // namespace

EvidenceFit fit_by_evidence(Problem& problem, Vector start, const Hyperprior& hyperprior,
                            const EvidenceOptions& options) {
  return EvidenceLoop(problem, std::move(start), hyperprior, options).run();
}

bool laplace(const Problem& problem, const Vector& weights, double* vectors, Index count) {
  Curvature curvature(problem);
  curvature.linearise(weights);
  if (!curvature.factor(1)) return false;
  curvature.root_times(vectors, count);
  return true;
}

}  // namespace ogive
