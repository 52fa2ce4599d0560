// Noise that the rows of a group have in common: a random intercept for each subject or batch.
//
// Within a group, residuals that are scaled by the roots r of their precisions have covariance
// I + variance r r'. Whitening multiplies them by its inverse square root.
#pragma once

#include <vector>

#include "../kernels/layer.hpp"

namespace ogive {

struct Groups {
  std::vector<std::int32_t> labels;  // from zero, one for each row; empty if rows are independent
  double variance = 0;
};

class Whitener {
 public:
  // For the first n rows. The groups and the roots must outlive this.
  Whitener(const Groups& groups, const double* roots, Index n);

  void apply(double* scaled);

  // The logarithm of the covariance's determinant.
  double log_determinant() const { return log_determinant_; }

 private:
  const std::int32_t* labels_;
  const double* roots_;
  Index n_;
  std::vector<double> shrinkage_, sums_;  // for each group
  double log_determinant_ = 0;
};

}  // namespace ogive
