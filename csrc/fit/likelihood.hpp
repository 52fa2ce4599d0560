// The distribution of a target y, given a member's output f.
//
// The evidence loop fits any likelihood by Fisher scoring: it descends on the sum of the costs
// below, and takes their weights as the curvature.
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

  // Whether weighted squares with the same slopes and curvatures never lie below the costs. A
  // descent can then use those squares, which takes one pass over the rows and not two.
  virtual bool is_bounded_by_squares() const { return false; }
};

class Gaussian final : public Likelihood {
 public:
  bool is_bounded_by_squares() const override { return true; }
  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override;
};

// Student's t. A row far from the fit gets little weight, so it cannot pull the fit to itself.
class Student final : public Likelihood {
 public:
  explicit Student(double degrees_of_freedom) : nu_(degrees_of_freedom) {}
  bool is_bounded_by_squares() const override { return true; }
  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override;

 private:
  double nu_;
};

// The rest are generalised linear models, whose mean is a function of gain * f. Their costs are
// half the deviance, so a perfect fit costs nothing.

// y is from 0 to 1, with the mean m = logistic(gain f) and the variance dispersion m (1 - m).
class Bernoulli final : public Likelihood {
 public:
  Bernoulli(double gain, double dispersion) : gain_(gain), dispersion_(dispersion) {}
  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override;

 private:
  double gain_, dispersion_;
};

// y is a count, with the mean m = exp(gain f) and the variance m + alpha m^2.
class NegativeBinomial final : public Likelihood {
 public:
  NegativeBinomial(double gain, double alpha) : gain_(gain), alpha_(alpha) {}
  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override;

 private:
  double gain_, alpha_;
};

// y is zero or more, with the mean m = exp(gain f) and the variance dispersion m^power, where the
// power is strictly between 1 and 2.
class Tweedie final : public Likelihood {
 public:
  Tweedie(double gain, double dispersion, double power)
      : gain_(gain), dispersion_(dispersion), power_(power) {}
  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override;

 private:
  double gain_, dispersion_, power_;
};

}  // namespace ogive
