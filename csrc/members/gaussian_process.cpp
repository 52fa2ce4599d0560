#include "gaussian_process.hpp"

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "../linalg/matrix.hpp"

namespace ogive {

namespace {

// Copies `count` contiguous rows into a padded matrix, and adds a row of ones.
Dense with_ones(const double* data, Index count, Index n, Buffer& memory) {
  const Dense out = memory.matrix(count + 1, n);
  for (Index j = 0; j < count; ++j) std::copy_n(data + j * n, n, out[j]);
  std::fill_n(out[count], n, 1.0);
  return out;
}

// K(i, j) = amplitude k(u), where u = -|z(i) - z(j)|^2 / 2 for coordinates Z that have a spare last
// row, and slopes(i, j) = dK / du. For the exponential these are equal, and may share their memory.
void covariances(Activation kernel, const Dense& Z, double amplitude, const Dense& K,
                 const Dense& slopes) {
  const Dense points = Z.block(0, 0, Z.rows - 1, Z.columns);
  const Index n = K.rows;
  std::vector<double> halves(n);
  column_squares(points, halves.data());
  for (double& half : halves) half = -0.5 * half;
  kernels().dense.multiply(points.transposed(), points, K, Write::assign);
  for (Index i = 0; i < n; ++i) {
    double *row = K[i], own = halves[i];
    for (Index j = 0; j < n; ++j) row[j] += own + halves[j];
    double* slope = slopes[i] == row ? nullptr : slopes[i];
    kernels().dense.activate(kernel, 0, row, slope, n);
    for (Index j = 0; j < n; ++j) row[j] *= amplitude;
    for (Index j = 0; slope && j < n; ++j) slope[j] *= amplitude;
  }
}

void mirror(const Dense& A) {
  for (Index i = 0; i < A.rows; ++i) {
    for (Index j = 0; j < i; ++j) A[i][j] = A[j][i];
  }
}

// Kept between calls, since an optimiser makes many.
struct Scratch {
  Buffer parts, slopes, total, inverse, rows, product;
};

}  // namespace

// With a = K^-1 y and W = K^-1 - a a', the derivative of the cost by K is W / 2.
double gaussian_process_cost(const KernelProblem& problem, const KernelSlopes& slopes) {
  thread_local Scratch scratch;
  const DenseKernels& dense = kernels().dense;
  const Index n = problem.n_rows, d = problem.n_coordinates, q = problem.n_features;
  const auto coordinates = [&](Index s) {
    return with_ones(problem.coordinates + s * d * n, d, n, scratch.rows);
  };
  const auto features = [&] {
    return with_ones(problem.features, q, n, scratch.rows).block(0, 0, q, n);
  };

  const Dense K = scratch.total.zeros(n, n), parts = scratch.parts.matrix(problem.n_scales * n, n);
  const bool is_own_slope = problem.kernel == Activation::exp;
  const Dense part_slopes = is_own_slope ? parts : scratch.slopes.matrix(parts.rows, n);
  column_gram(features(), K, false, 1);
  for (Index s = 0; s < problem.n_scales; ++s) {
    const Dense part = parts.block(s * n, 0, n, n);
    covariances(problem.kernel, coordinates(s), std::exp(problem.log_amplitudes[s]), part,
                part_slopes.block(s * n, 0, n, n));
    for (Index i = 0; i < n; ++i) {
      std::transform(K[i] + i, K[i] + n, part[i] + i, K[i] + i, std::plus<>());
    }
  }
  for (Index i = 0; i < n; ++i) K[i][i] += problem.noise[i];
  if (!dense.cholesky(K)) return std::numeric_limits<double>::infinity();

  std::vector<double> a(problem.y, problem.y + n);
  dense.solve(K, a.data());
  const double cost =
      0.5 * (std::inner_product(a.begin(), a.end(), problem.y, 0.0) + log_determinant(K));

  const Dense& W = K;
  column_gram(inverse_factor(K, scratch.inverse), W, true, 1);
  mirror(W);
  for (Index i = 0; i < n; ++i) {
    double *row = W[i], own = a[i];
    slopes.left_out[i] = own / row[i];
    for (Index j = 0; j < n; ++j) row[j] -= own * a[j];
    slopes.log_noise[i] = 0.5 * row[i] * problem.noise[i];
  }

  const Dense F = features(), FW = scratch.product.matrix(q, n);
  dense.multiply(F.view(), W, FW, Write::assign);
  for (Index j = 0; j < q; ++j) {
    slopes.log_features[j] = std::inner_product(F[j], F[j] + n, FW[j], 0.0);
  }
  for (Index s = 0; s < problem.n_scales; ++s) {
    const Dense part = part_slopes.block(s * n, 0, n, n), Z = coordinates(s);
    std::vector<double> by_amplitude(n);  // for each column
    for (Index i = 0; i < n; ++i) {
      const double *values = parts[s * n + i], *row = W[i];
      for (Index j = 0; j < n; ++j) by_amplitude[j] += values[j] * row[j];
    }
    for (Index i = 0; i < n; ++i) {
      std::transform(part[i], part[i] + n, W[i], part[i], std::multiplies<>());
    }
    const Dense pulls = scratch.product.matrix(d + 1, n);
    dense.multiply(Z.view(), part, pulls, Write::assign);
    const double* totals = pulls[d];
    slopes.log_amplitudes[s] = 0.5 * std::accumulate(by_amplitude.begin(), by_amplitude.end(), 0.0);
    for (Index j = 0; j < d; ++j) {
      double* out = slopes.coordinates + (s * d + j) * n;
      for (Index i = 0; i < n; ++i) out[i] = pulls[j][i] - totals[i] * Z[j][i];
    }
  }
  return cost;
}

}  // namespace ogive
