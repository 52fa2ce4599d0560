// Levenberg-Marquardt on a Problem. It keeps the signs of weights by an active set and projection.
#pragma once

#include "curvature.hpp"

namespace ogive {

class Marquardt {
 public:
  Marquardt(const Problem& problem, Vector weights);

  // Moves to other weights, or catches up with a changed problem.
  void restart(Vector weights);

  // One step with the present curvature. False if no damping that was tried lowers the cost.
  bool step();

  const Vector& weights() const { return here_.weights; }
  const Vector& gradient() const { return here_.gradient; }
  double cost() const { return here_.cost; }

  Curvature curvature;
  double damping = 1;
  Index n_evaluations = 0;

 private:
  struct Point {
    Vector weights, gradient;
    double cost = 0;
  };

  void evaluate(Point& point);
  bool factor();
  double try_move();

  const Problem& problem_;
  Point here_, trial_;
  Vector move_;
  std::vector<bool> pinned_;  // the weights that their signs hold at zero for this step
};

enum class Outcome : int { out_of_steps, small_gradient, small_gain, stalled, stopped, not_finite };

constexpr bool converged(Outcome outcome) {
  return outcome >= Outcome::small_gradient && outcome <= Outcome::stalled;
}

struct Solution {
  Vector weights, gradient;
  double cost;
  Index n_steps, n_evaluations;
  Outcome outcome;
};

// Steps until the gradient or the cost's relative fall is below `tolerance`.
Solution minimise(const Problem& problem, Vector start, Index max_steps, double tolerance);

}  // namespace ogive
