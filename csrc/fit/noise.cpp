#include "noise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace ogive {

namespace {

// Nats by which varying noise must beat constant noise.
constexpr double kPrice = 6;
// The powers tried are 1/2, 1, ... up to half this.
constexpr int kHalfPowers = 4;
// The ends lie at this quantile, less this many standard deviations. They limit the weight that
// the quietest rows can get.
constexpr double kEndQuantile = 0.02, kEndMargin = 0.1;

double mean_log(const std::vector<double>& x) {
  double product = 1, sum = 0;  // one logarithm serves many factors
  for (double factor : x) {
    product *= factor;
    if (product > 1e-100 && product < 1e100) continue;
    sum += std::log(product);
    product = 1;
  }
  return (sum + std::log(product)) / double(x.size());
}

}  // namespace

double noise_shape(const double* fitted, const double* squares, Index n, double count,
                   double* shape) {
  std::fill_n(shape, n, 1.0);
  const double mean = std::accumulate(fitted, fitted + n, 0.0) / double(n);
  double variance = 0;
  for (Index i = 0; i < n; ++i) variance += (fitted[i] - mean) * (fitted[i] - mean) / double(n);
  if (!(variance > 1e-18 && variance < 1e18)) return 0;

  std::vector<double> root(fitted, fitted + n), power(n);
  const Index rank = Index(kEndQuantile * double(n));
  const auto ranked = [&](Index k) {
    std::nth_element(root.begin(), root.begin() + k, root.end());
    return root[k];
  };
  const double low = ranked(rank), high = ranked(n - 1 - rank);
  const double margin = kEndMargin * std::sqrt(variance);

  const auto score = [&](double sum) { return 0.5 * count * std::log(sum + 1e-300); };
  double best = score(std::accumulate(squares, squares + n, 0.0)) - kPrice, price = 0;
  enum Ends { from_low = 1, from_high = 2, from_both = 3 };
  for (int ends : {from_low, from_high, from_both}) {
    for (Index i = 0; i < n; ++i) {
      const double above = ends & from_low ? std::max(fitted[i] - low, 0.0) + margin : 1;
      const double below = ends & from_high ? std::max(high - fitted[i], 0.0) + margin : 1;
      root[i] = 1 / std::sqrt(above * below);
    }
    const double normaliser = std::exp(-mean_log(root));
    std::fill(power.begin(), power.end(), 1.0);
    for (int half = 1; half <= (ends == from_both ? 2 : kHalfPowers); ++half) {
      for (Index i = 0; i < n; ++i) power[i] *= normaliser * root[i];
      const double value = score(std::inner_product(squares, squares + n, power.begin(), 0.0));
      if (!(value < best)) continue;
      best = value;
      price = kPrice;
      std::copy(power.begin(), power.end(), shape);
    }
  }
  return price;
}

}  // namespace ogive
