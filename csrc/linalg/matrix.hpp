// Symmetric products and inverses, built from the dense kernels.
#pragma once

#include <numeric>

#include "../util/buffer.hpp"

namespace ogive {

// The upper triangle of G gains A A'.
void add_row_gram(const Dense& A, const Dense& G, int threads);

// The upper triangle of G becomes A'A. Saves two thirds of the work if A is lower triangular.
void column_gram(const Dense& A, const Dense& G, bool triangular, int threads);

// B = U'^-1 B, for the Cholesky factor U.
void solve_lower(const Dense& U, const Dense& B, int threads);

// U'^-1, for the Cholesky factor U.
Dense inverse_factor(const Dense& U, Buffer& memory);

inline double dot(const double* a, const double* b, Index n) {
  return std::inner_product(a, a + n, b, 0.0);
}

// log det U'U.
double log_determinant(const Dense& U);

// out[j] = the sum of the squares in column j.
void column_squares(const Dense& A, double* out);

}  // namespace ogive
