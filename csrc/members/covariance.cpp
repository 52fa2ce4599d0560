#include "covariance.hpp"

#include "../linalg/matrix.hpp"

namespace ogive {

void Points::assign(const View<double>& coordinates) {
  const Index d = coordinates.rows, n = coordinates.columns;
  left_ = memory_[0].matrix(d + 2, n);
  right_ = memory_[1].matrix(d + 2, n);
  for (Index j = 0; j < d; ++j) {
    const double* row = coordinates.data + j * coordinates.row_stride;
    for (Index i = 0; i < n; ++i) left_[j][i] = right_[j][i] = row[i * coordinates.column_stride];
  }
  column_squares(this->coordinates(), left_[d]);
  for (Index i = 0; i < n; ++i) {
    right_[d + 1][i] = left_[d][i] *= -0.5;
    right_[d][i] = left_[d + 1][i] = 1;
  }
}

void Points::covariances(Activation kernel, Index first, const Points& other, Index first_other,
                         const Dense& values, const Dense* slopes) const {
  const DenseKernels& dense = kernels().dense;
  dense.multiply(left_.block(0, first, left_.rows, values.rows).transposed(),
                 other.right_.block(0, first_other, left_.rows, values.columns), values,
                 Write::assign);
  for (Index i = 0; i < values.rows; ++i) {
    dense.activate(kernel, 0, values[i], slopes ? (*slopes)[i] : nullptr, values.columns);
  }
}

}  // namespace ogive
