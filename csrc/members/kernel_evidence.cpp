// With W = K^-1 - a a', the cost's derivative by a hyperparameter is trace(W dK) / 2. Its column
// of R is U'^-1 dK a, where K = U'U.
#include "kernel_evidence.hpp"

#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "../linalg/matrix.hpp"

namespace ogive {

namespace {

// A symmetric matrix is stored as strips of this many rows, each from its diagonal block onward.
constexpr Index kStrip = 32;

Index strip_start(Index row) { return row / kStrip * kStrip; }

// B A, for a symmetric A.
Dense times_symmetric(const Dense& B, const Dense& A, Buffer& memory) {
  const Index k = B.rows, n = A.rows;
  const Dense out = memory.zeros(k, n);
  for (Index first = 0; first < n; first += kStrip) {
    const Index count = std::min(kStrip, n - first), next = first + count;
    kernels().dense.multiply(B.block(0, first, k, count).view(),
                             A.block(first, first, count, n - first),
                             out.block(0, first, k, n - first), Write::add);
    if (next == n) break;
    kernels().dense.add_dots(B.block(0, next, k, n - next), A.block(first, next, count, n - next),
                             out.block(0, first, k, count));
  }
  return out;
}

void multiply_entries(const Dense& A, const Dense& B) {
  for (Index i = 0; i < A.rows; ++i) {
    double* row = A[i];
    const double* factors = B[i];
    for (Index j = strip_start(i); j < A.columns; ++j) row[j] *= factors[j];
  }
}

const Graph& warp() {
  static const Graph graph(1, {{Activation::box_cox, 1, 1, 0}}, {1}, {2});
  return graph;
}

View<double> one_input(const View<double>& inputs, Index c, Index first, Index n) {
  return {inputs.data + c * inputs.row_stride + first * inputs.column_stride, n, 1,
          inputs.column_stride, inputs.row_stride};
}

}  // namespace

KernelEvidence::KernelEvidence(const KernelProblem& problem, Index first, Index n, Scratch& scratch)
    : problem_(problem),
      first_(first),
      n_(n),
      scratch_(scratch),
      scales_(problem.at.n_scales),
      noise_(n) {
  const Hyperparameters& at = problem.at;
  const View<double>& given = problem.features;
  for (Index f = 0; f < given.rows; ++f) features_.push_back({at.additive(problem.sets[f]), 1});
  features_.push_back({at.noise(), 0});     // the constant
  std::map<std::int32_t, Index> indicator;  // of each group
  for (Index i = 0; i < n && !problem.groups.labels.empty(); ++i) {
    const bool is_new =
        indicator.emplace(problem.groups.labels[first + i], features_.size()).second;
    if (is_new) features_.push_back({at.noise(), 0.5});
  }
  raw_features_ = memory_[0].zeros(Index(features_.size()), n);
  for (Index f = 0; f < given.rows; ++f) {
    const View<double> values = one_input(given, f, first, n);
    for (Index i = 0; i < n; ++i) raw_features_[f][i] = values.data[i * values.row_stride];
  }
  std::fill_n(raw_features_[given.rows], n, 1.0);
  for (Index i = 0; i < n && !indicator.empty(); ++i) {
    raw_features_[indicator[problem.groups.labels[first + i]]][i] =
        std::sqrt(problem.groups.variance);
  }
  F_ = memory_[1].matrix(raw_features_.rows, n);
  warped_ = memory_[2].matrix(at.n_inputs, n);
  warp_slopes_ = memory_[3].matrix(2 * at.n_inputs, n);  // by the input's weight, and by lambda
  K_ = memory_[4].zeros(n, n);
  W_ = memory_[5].zeros(n, n);
  for (Scale& scale : scales_) {
    scale.values = scale.memory[0].matrix(n, n);
    scale.slopes = problem.kernel == Activation::exp ? scale.values : scale.memory[1].matrix(n, n);
  }
}

double KernelEvidence::cost(const Vector& theta, const double* weights) {
  const Hyperparameters& at = problem_.at;
  for (Index c = 0; c < at.n_inputs; ++c) {
    const double own[] = {1, theta[at.lambda(c)]};
    Pass<double>{warp(), own, one_input(problem_.inputs, c, first_, n_), 1}.predict(warped_[c]);
  }
  for (Index f = 0; f < F_.rows; ++f) {
    const double size = std::exp(features_[f].power * theta[features_[f].owner]);
    std::transform(raw_features_[f], raw_features_[f] + n_, F_[f],
                   [size](double value) { return size * value; });
  }
  column_gram(F_, K_, false, 1);
  for (Index s = 0; s < at.n_scales; ++s) add_scale(theta, s);
  const double noise = std::exp(theta[at.noise()]);
  for (Index i = 0; i < n_; ++i) K_[i][i] += noise_[i] = noise / weights[first_ + i];
  if (!kernels().dense.cholesky(K_)) return std::numeric_limits<double>::infinity();

  const double* y = problem_.y + first_;
  const Dense solved = scratch_[0].matrix(1, n_);
  std::copy_n(y, n_, solved.data);
  kernels().dense.solve(K_, solved.data);
  a_.assign(solved.data, solved.data + n_);
  return 0.5 * (dot(a_.data(), y, n_) + log_determinant(K_));
}

void KernelEvidence::add_scale(const Vector& theta, Index s) {
  const Hyperparameters& at = problem_.at;
  Scale& scale = scales_[s];
  const Dense Z = scratch_[0].matrix(at.n_inputs, n_);
  for (Index c = 0; c < at.n_inputs; ++c) {
    const double factor = std::exp(theta[at.scale(s, c)]);
    std::transform(warped_[c], warped_[c] + n_, Z[c], [factor](double x) { return factor * x; });
  }
  scale.points.assign(Z.view());
  const double amplitude = std::exp(theta[at.amplitude(s)]);
  for (Index first = 0; first < n_; first += kStrip) {
    const Index count = std::min(kStrip, n_ - first);
    const Dense values = scale.values.block(first, first, count, n_ - first);
    const Dense slopes = scale.slopes.block(first, first, count, n_ - first);
    scale.points.covariances(problem_.kernel, first, scale.points, first, values,
                             slopes.data == values.data ? nullptr : &slopes);
    for (Index i = first; i < first + count; ++i) {
      double* row = K_[i];
      const double* own = scale.values[i];
      for (Index j = i; j < n_; ++j) row[j] += amplitude * own[j];
    }
  }
}

void KernelEvidence::derivatives(const Vector& theta, double* gradient, const Dense& roots,
                                 double* left_out) {
  const Hyperparameters& at = problem_.at;
  column_gram(inverse_factor(K_, scratch_[0]), W_, true, 1);
  for (Index i = 0; i < n_; ++i) {
    double *row = W_[i], own = a_[i];
    left_out[first_ + i] = own / row[i];
    for (Index j = i; j < n_; ++j) row[j] -= own * a_[j];
    for (Index j = strip_start(i); j < i; ++j) row[j] = W_[j][i];
    gradient[at.noise()] += 0.5 * row[i] * noise_[i];
  }
  for (Index c = 0; c < at.n_inputs; ++c) {
    const double own[] = {1, theta[at.lambda(c)]};
    Pass<double>{warp(), own, one_input(problem_.inputs, c, first_, n_), 1}.jacobian(
        nullptr, nullptr, warp_slopes_[2 * c], warp_slopes_.stride);
  }

  // dK a for each of the kernels' hyperparameters, and then for the noise.
  const Index n_own = at.additive(0), n_features = F_.rows;
  const Dense directions = scratch_[1].zeros(n_own + 1, n_);
  for (Index s = 0; s < at.n_scales; ++s) by_scale(theta, s, gradient, directions);
  for (Index i = 0; i < n_; ++i) directions[n_own][i] = noise_[i] * a_[i];

  // For a feature f, dK is a multiple of f f'. So U'^-1 f gives both of its derivatives.
  const Dense solved = scratch_[0].matrix(n_, n_features + n_own + 1);
  for (Index i = 0; i < n_; ++i) {
    for (Index f = 0; f < n_features; ++f) solved[i][f] = F_[f][i];
    for (Index k = 0; k <= n_own; ++k) solved[i][n_features + k] = directions[k][i];
  }
  solve_lower(K_, solved, 1);
  Vector squares(n_features), pulls(n_features);
  column_squares(solved.block(0, 0, n_, n_features), squares.data());
  for (Index f = 0; f < n_features; ++f) {
    const double along = dot(F_[f], a_.data(), n_);
    gradient[features_[f].owner] += features_[f].power * (squares[f] - along * along);
    pulls[f] = 2 * features_[f].power * along;
  }
  for (Index i = 0; i < n_; ++i) {
    std::copy_n(solved[i] + n_features, n_own, roots[i]);
    std::fill_n(roots[i] + n_own, at.n_sets, 0.0);
    roots[i][at.noise()] = solved[i][n_features + n_own];
    for (Index f = 0; f < n_features; ++f) roots[i][features_[f].owner] += pulls[f] * solved[i][f];
  }
}

// If a coordinate z moves along v, then dK(i, j) = -amplitude S(i, j) (z(i) - z(j)) (v(i) - v(j)),
// where S holds the slopes of k. For a scale v = z, and for a lambda v follows the warp's slope.
void KernelEvidence::by_scale(const Vector& theta, Index s, double* gradient,
                              const Dense& directions) {
  const Hyperparameters& at = problem_.at;
  const Scale& scale = scales_[s];
  const Index d = at.n_inputs;
  const double amplitude = std::exp(theta[at.amplitude(s)]), *a = a_.data();
  const Dense Z = scale.points.coordinates(), V = scratch_[2].matrix(d, n_);
  const Dense B = scratch_[3].matrix(4 * d + 1, n_);
  for (Index c = 0; c < d; ++c) {
    const double factor = std::exp(theta[at.scale(s, c)]), *z = Z[c];
    double* v = V[c];
    for (Index i = 0; i < n_; ++i) v[i] = factor * warp_slopes_[2 * c + 1][i];
    for (Index i = 0; i < n_; ++i) B[4 * c + 1][i] = z[i] * (B[4 * c][i] = z[i] * a[i]);
    for (Index i = 0; i < n_; ++i) B[4 * c + 3][i] = z[i] * (B[4 * c + 2][i] = v[i] * a[i]);
  }
  std::copy_n(a, n_, B[4 * d]);
  const Dense S = times_symmetric(B, scale.slopes, scratch_[4]);
  for (Index c = 0; c < d; ++c) {
    const double *z = Z[c], *v = V[c], *Sa = S[4 * d], *Sza = S[4 * c], *Szza = S[4 * c + 1];
    const double *Sva = S[4 * c + 2], *Szva = S[4 * c + 3];
    double *by_scale = directions[at.scale(s, c)], *by_lambda = directions[at.lambda(c)];
    for (Index i = 0; i < n_; ++i) {
      const double pull = z[i] * Sa[i] - Sza[i];
      by_scale[i] = amplitude * (z[i] * (Sza[i] - pull) - Szza[i]);
      by_lambda[i] += amplitude * (z[i] * Sva[i] - v[i] * pull - Szva[i]);
    }
  }
  const double* sums = times_symmetric(B.block(4 * d, 0, 1, n_), scale.values, scratch_[4]).data;
  for (Index i = 0; i < n_; ++i) directions[at.amplitude(s)][i] = amplitude * sums[i];

  multiply_entries(scale.slopes, W_);
  if (scale.values.data != scale.slopes.data) multiply_entries(scale.values, W_);
  std::copy_n(Z.data, d * Z.stride, B.data);
  std::fill_n(B[d], n_, 1.0);
  const Dense pulls = times_symmetric(B.block(0, 0, d + 1, n_), scale.slopes, scratch_[4]);
  for (Index c = 0; c < d; ++c) {
    for (Index i = 0; i < n_; ++i) pulls[c][i] -= pulls[d][i] * Z[c][i];
    gradient[at.scale(s, c)] += amplitude * dot(pulls[c], Z[c], n_);
    gradient[at.lambda(c)] += amplitude * dot(pulls[c], V[c], n_);
  }
  sums = times_symmetric(B.block(d, 0, 1, n_), scale.values, scratch_[4]).data;
  gradient[at.amplitude(s)] += 0.5 * amplitude * std::accumulate(sums, sums + n_, 0.0);
}

}  // namespace ogive
