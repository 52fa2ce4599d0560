#include "marquardt.hpp"

#include <cmath>
#include <numeric>

namespace ogive {

namespace {

// Dampings tried per step. Each failure raises it more steeply, 2^36-fold in all.
constexpr int kAttempts = 8;
// Further moves on one factorisation. They cost a gradient each, and follow a curved valley.
// They do not pay if the gradient takes more rows than the curvature.
constexpr int kChords = 3;
// Damping relative to the largest curvature: at the start, and the least that rounding allows.
constexpr double kFirstDamping = 1e-3, kLeastDamping = 1e-15;
constexpr int kActiveSets = 4;  // that are tried for one damping

// The rows' part of the cost and of its gradient. Groups span tiles, so this takes two passes.
double whitened_squares(const Problem& problem, const Pass<double>& pass, double* gradient) {
  const Index n = problem.X.rows;
  Vector roots(n), scaled(n);
  pass.predict(scaled.data());
  for (Index i = 0; i < n; ++i) {
    roots[i] = std::sqrt(problem.precisions[i]);
    scaled[i] = roots[i] * (scaled[i] - problem.y[i]);
  }
  Whitener whitener(problem.groups, roots.data(), n);
  whitener.apply(scaled.data());
  const double cost = std::inner_product(scaled.begin(), scaled.end(), scaled.begin(), 0.0);
  whitener.apply(scaled.data());
  for (Index i = 0; i < n; ++i) scaled[i] *= 2 * roots[i];
  pass.transposed_times(scaled.data(), gradient);
  return cost;
}

}  // namespace

Marquardt::Marquardt(const Problem& problem, Vector weights)
    : curvature(problem), problem_(problem) {
  restart(std::move(weights));
}

void Marquardt::restart(Vector weights) {
  here_.weights = std::move(weights);
  evaluate(here_);
}

void Marquardt::evaluate(Point& point) {
  ++n_evaluations;
  point.gradient.resize(point.weights.size());
  const Pass<double> pass = problem_.pass(point.weights);
  if (problem_.has_groups()) {
    point.cost = whitened_squares(problem_, pass, point.gradient.data());
  } else if (problem_.row_costs) {
    Vector rows(problem_.X.rows);
    pass.predict(rows.data());
    point.cost = problem_.row_costs(rows.data());
    pass.transposed_times(rows.data(), point.gradient.data());
  } else {
    pass.loss_and_gradient(problem_.y, problem_.precisions.data(), point.cost,
                           point.gradient.data());
  }
  for (std::size_t w = 0; w < point.weights.size(); ++w) {
    const double scale = problem_.scales[w];
    if (scale == 0) {
      point.gradient[w] = 0;
      continue;
    }
    const double pull = problem_.ridge * point.weights[w] / (scale * scale);
    point.cost += pull * point.weights[w];
    point.gradient[w] += 2 * pull;
  }
}

// Factors the damped curvature. A weight is pinned if it is zero, and either its slope or the move
// would take it to the wrong side.
bool Marquardt::factor() {
  const double shift = problem_.ridge + damping;
  if (problem_.signs.empty()) return curvature.factor(shift);
  const auto pin = [&](const Vector& uphill) {
    bool any = false;
    for (std::size_t w = 0; w < uphill.size(); ++w) {
      if (pinned_[w] || here_.weights[w] != 0 || !(problem_.signs[w] * uphill[w] > 0)) continue;
      pinned_[w] = any = true;
    }
    return any;
  };
  pinned_.assign(here_.weights.size(), false);
  pin(here_.gradient);
  for (int tried = 1; curvature.factor(shift, pinned_); ++tried) {
    move_ = here_.gradient;
    curvature.solve(move_.data());
    if (tried == kActiveSets || !pin(move_)) return true;
  }
  return false;
}

// Takes the damped Newton move if it lowers the cost. Returns the fall over the predicted fall.
double Marquardt::try_move() {
  move_ = here_.gradient;
  curvature.solve(move_.data());
  trial_.weights = here_.weights;
  double predicted = 0;
  for (std::size_t w = 0; w < move_.size(); ++w) {
    if (move_[w] == 0) continue;
    double move = -0.5 * move_[w];
    if (!pinned_.empty() && (pinned_[w] || problem_.signs[w] * (here_.weights[w] + move) < 0)) {
      move = -here_.weights[w];
    }
    const double scaled = move / problem_.scales[w];
    trial_.weights[w] += move;
    predicted += damping * scaled * scaled - 0.5 * move * here_.gradient[w];
  }
  evaluate(trial_);
  const double fall = here_.cost - trial_.cost;
  if (!(fall > 0 && predicted > 0)) return 0;
  std::swap(here_, trial_);
  return fall / predicted;
}

bool Marquardt::step() {
  const double before = damping = std::max(damping, kLeastDamping * curvature.largest_diagonal());
  double growth = 2;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double gain = factor() ? try_move() : 0;
    if (gain > 0) {
      const int chords = problem_.curvature_rows == problem_.X.rows ? kChords : 0;
      for (int chord = 0; chord < chords && try_move() > 0; ++chord) continue;
      damping *= std::max(1 - std::pow(2 * gain - 1, 3), 1. / 4);  // Nielsen's rule
      return true;
    }
    // Damping far below the ridge would change nothing.
    damping = (damping + 0.25 * problem_.ridge) * growth;
    growth *= 2;
    problem_.should_stop();
  }
  damping = before;
  return false;
}

Solution minimise(const Problem& problem, Vector start, Index max_steps, double tolerance) {
  Marquardt search(problem, std::move(start));
  Index steps = 0;
  const auto run = [&] {
    if (!std::isfinite(search.cost())) return Outcome::not_finite;
    while (steps < max_steps) {
      const auto small = [&](double slope) { return std::abs(slope) <= tolerance; };
      if (std::all_of(search.gradient().begin(), search.gradient().end(), small)) {
        return Outcome::small_gradient;
      }
      if (problem.should_stop()) return Outcome::stopped;
      const double before = search.cost();
      search.curvature.linearise(search.weights());
      if (steps == 0) search.damping = kFirstDamping * search.curvature.largest_diagonal();
      if (!search.step()) return Outcome::stalled;
      ++steps;
      if (before - search.cost() <= tolerance * before) return Outcome::small_gain;
    }
    return Outcome::out_of_steps;
  };
  const Outcome outcome = run();
  return {search.weights(), search.gradient(), search.cost(), steps, search.n_evaluations, outcome};
}

}  // namespace ogive
