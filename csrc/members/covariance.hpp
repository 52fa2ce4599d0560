// A stationary kernel's covariances: k(u), where u = -|a - b|^2 / 2 for points a and b.
#pragma once

#include "../util/buffer.hpp"

namespace ogive {

// Points as columns, with two more rows, so that u is a dot product.
class Points {
 public:
  // Takes the columns of `coordinates`.
  void assign(const View<double>& coordinates);

  Dense coordinates() const { return left_.block(0, 0, left_.rows - 2, left_.columns); }

  // values(i, j) = k(u) between point first + i of these and point first_other + j of `other`,
  // where first_other is a multiple of kPad. If `slopes` is given, it gets dk / du.
  void covariances(Activation kernel, Index first, const Points& other, Index first_other,
                   const Dense& values, const Dense* slopes = nullptr) const;

 private:
  Dense left_{}, right_{};  // (a, -|a|^2 / 2, 1) and (a, 1, -|a|^2 / 2)
  Buffer memory_[2];
};

}  // namespace ogive
