// A sparse Gaussian process's inducing points. They cover the rows, but give none of them away.
#pragma once

#include "../fit/problem.hpp"
#include "covariance.hpp"

namespace ogive {

// About `count` draws from a mixture of Gaussians, one for each cell of many rows. A point depends
// on its cell's rows only through their mean and covariance. Both are points by coordinates.
Vector draw_inducing_points(const View<double>& rows, Index count, std::uint64_t seed);

// Some of the points, which give the kernel's value at all others to within a variance.
struct Span {
  std::vector<Index> kept;
  Dense whitener;  // U'^-1, where U'U holds the kept points' covariances
  Buffer memory;
};

// By a Cholesky factorisation with pivoting. `points` is points by coordinates.
Span spanning_points(Activation kernel, const View<double>& points, double tolerance);

// out = whitener times the covariances of the points with the rows, where `whitener` is lower
// triangular. `out` is contiguous, as points by rows.
void whitened_covariances(Activation kernel, const View<double>& points,
                          const View<double>& whitener, const View<double>& rows, double* out,
                          int threads);

}  // namespace ogive
