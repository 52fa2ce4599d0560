#include "random_intercepts.hpp"

#include <algorithm>
#include <cmath>

namespace ogive {

// (I + variance r r')^(-1/2) = I - shrinkage r r', where shrinkage = variance / (s (1 + s)) and
// s^2 = 1 + variance r'r.
Whitener::Whitener(const Groups& groups, const double* roots, Index n)
    : labels_(groups.labels.data()), roots_(roots), n_(groups.labels.empty() ? 0 : n) {
  if (!n_) return;
  sums_.resize(Index(*std::max_element(labels_, labels_ + n_)) + 1);
  for (Index i = 0; i < n_; ++i) sums_[labels_[i]] += roots[i] * roots[i];
  for (double precision : sums_) {
    const double s = std::sqrt(1 + groups.variance * precision);
    shrinkage_.push_back(groups.variance / (s * (1 + s)));
    log_determinant_ += 2 * std::log(s);
  }
}

void Whitener::apply(double* scaled) {
  std::fill(sums_.begin(), sums_.end(), 0.0);
  for (Index i = 0; i < n_; ++i) sums_[labels_[i]] += roots_[i] * scaled[i];
  for (Index i = 0; i < n_; ++i) {
    scaled[i] -= shrinkage_[labels_[i]] * sums_[labels_[i]] * roots_[i];
  }
}

}  // namespace ogive
