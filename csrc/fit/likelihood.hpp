// The distribution of a target y, given a member's output f.
//
// The evidence loop fits any likelihood by Fisher scoring. In each round it asks for the terms
// below, and then descends on the weighted squares that have the same slope and curvature.
#pragma once

#include "../kernels/layer.hpp"

namespace ogive {

struct FittedRows {
  Index n;
  const double *y, *f;
  const double* precisions;  // a row's weight over the dispersion
};

struct LikelihoodTerms {
  double* costs;    // -log p(y | f), up to a constant and to -log(precision) / 2
  double* slopes;   // d cost / df
  double* weights;  // the curvature to step with: positive, and usually Fisher's information
};

class Likelihood {
 public:
  virtual ~Likelihood() = default;

  // Called outside parallel regions, so it may throw.
  virtual void terms(const FittedRows& rows, const LikelihoodTerms& out) const = 0;
};

class Gaussian final : public Likelihood {
 public:
  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override;
};

// Student's t. A row far from the fit gets little weight, so it cannot pull the fit to itself.
class Student final : public Likelihood {
 public:
  explicit Student(double degrees_of_freedom) : nu_(degrees_of_freedom) {}
  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override;

 private:
  double nu_;
};

}  // namespace ogive
