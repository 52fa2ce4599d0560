// The core with no Python at all: derivatives, single rows, matrices and fits, on each instruction
// set.
#include <atomic>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <thread>

#include "../../csrc/fit/marquardt.hpp"
#include "../../csrc/fit/soap.hpp"
#include "../../csrc/linalg/matrix.hpp"
#include "../../csrc/members/boosting.hpp"
#include "../../csrc/network/block_jacobian.hpp"
#include "../../csrc/network/predictor.hpp"

using namespace ogive;

namespace {

int n_passed = 0, n_failed = 0;

void check(bool holds, const char* what) {
  ++(holds ? n_passed : n_failed);
  if (!holds) std::printf("FAILED on %s: %s\n", kernels().name, what);
}

// Five tanh neurons and three sines of two inputs, into one Box-Cox output.
std::shared_ptr<Graph> make_graph() {
  const std::vector<LayerSpec> layers = {
      {Activation::tanh, 5, 3, 0}, {Activation::sine, 3, 3, 0}, {Activation::box_cox, 1, 9, 0}};
  const std::vector<std::int32_t> sources = {0, 1, 2, 0, 1, 2, 0, 3, 4, 5, 6, 7, 8, 9, 10};
  return std::make_shared<Graph>(2, layers, sources, std::vector<std::int32_t>{11});
}

void check_everything() {
  const auto graph = make_graph();
  const Index n = 20'011, p = graph->n_weights();
  std::mt19937 random(1);
  const auto draw = [&](Index size) {
    Vector values(size);
    for (double& value : values) value = double(random()) / 2147483648.0 - 1;
    return values;
  };
  Vector X = draw(2 * n), w = draw(p), y(n), f(n), gradient(p), other(p);
  for (Index i = 0; i < n; ++i) y[i] = std::sin(2 * X[2 * i]) * X[2 * i + 1];
  const View<double> rows{X.data(), n, 2, 2, 1};
  const auto loss = [&](const Vector& at, int threads, Vector& slopes) {
    double value;
    Pass<double>{*graph, at.data(), rows, threads}.loss_and_gradient(y.data(), nullptr, value,
                                                                     slopes.data());
    return value;
  };

  check(loss(w, 1, gradient) == loss(w, 3, other) && gradient == other, "threads agree");
  double worst = 0;
  for (Index k = 0; k < p; ++k) {
    Vector up = w, down = w;
    up[k] += 1e-6, down[k] -= 1e-6;
    const double slope = (loss(up, 2, other) - loss(down, 2, other)) / 2e-6;
    worst = std::max(worst, std::abs(slope - gradient[k]));
  }
  check(worst < 1e-6 * n, "the gradient matches finite differences");

  // With one block for each weight, a Gauss-Newton matrix is the sum of its squared derivatives.
  const BlockJacobian blocks(*graph, std::vector<Index>(p, 1));
  const Pass<double> pass{*graph, w.data(), rows, 2};
  Vector derivatives(p * n), curvatures(p);
  blocks.blocks<double>(pass, nullptr, derivatives.data(), n);
  blocks.gauss_newton(pass, nullptr, curvatures.data());
  for (Index k = 0; k < p * n; ++k) curvatures[k / n] -= derivatives[k] * derivatives[k];
  const auto is_small = [&](double gap) { return std::abs(gap) < 1e-9 * n; };
  check(std::all_of(curvatures.begin(), curvatures.end(), is_small), "the blocks agree");

  const Predictor predictor(graph, w.data());
  predictor.predict(rows, 2, f.data());
  double alone;
  predictor.predict({X.data(), 1, 2, 2, 1}, 1, &alone);
  check(alone == f[0], "a row alone equals the row in a batch");

  const std::vector<float> single_w(w.begin(), w.end()), single_X(X.begin(), X.end());
  std::vector<float> single_f(n);
  Pass<float>{*graph, single_w.data(), {single_X.data(), n, 2, 2, 1}, 2}.predict(single_f.data());
  const auto near = [](double a, float b) { return std::abs(a - b) < 1e-4 * (1 + std::abs(a)); };
  check(std::equal(f.begin(), f.end(), single_f.begin(), near), "float agrees with double");

  for (Index count : {20, 500}) {  // fewer rows than weights, and more
    const Problem problem{*graph,         {X.data(), count, 2, 2, 1},
                          y.data(),       Vector(count, 1.0 / count),
                          Vector(p, 1.0), 0};
    check(minimise(problem, w, 200, 1e-12).cost < 1e-5, "Levenberg-Marquardt fits");
  }
}

// With G = A A' + I, the inverse from its Cholesky factor times G is I.
void check_matrices(Index n) {
  constexpr Index kColumns = 300;
  std::mt19937 random(2);
  Buffer memory[5];
  const Dense A = memory[0].matrix(n, kColumns), G = memory[1].matrix(n, n);
  const Dense U = memory[2].zeros(n, n), inverse = memory[3].zeros(n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index k = 0; k < kColumns; ++k) A[i][k] = double(random()) / 2147483648.0 - 1;
    for (Index j = 0; j <= i; ++j) {
      G[i][j] = G[j][i] = std::inner_product(A[i], A[i] + kColumns, A[j], double(i == j));
    }
    U[i][i] = 1;
  }
  add_row_gram(A, U, 2);
  const bool factored = kernels().dense.cholesky(U);
  column_gram(inverse_factor(U, memory[4]), inverse, true, 2);
  double total = 0;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      double gap = -double(i == j);
      for (Index k = 0; k < n; ++k) gap += G[i][k] * inverse[std::min(j, k)][std::max(j, k)];
      total += std::abs(gap);
    }
  }
  check(factored && total < 1e-10, "a Gram matrix is inverted");
}

void check_float_fits() {
  constexpr Index n = 509;
  std::mt19937 random(3);
  const auto draw = [&] { return float(double(random()) / 2147483648.0 - 1); };
  std::vector<float> X(2 * n), y(n), ones(n, 1), gradient;
  std::generate(X.begin(), X.end(), draw);
  for (Index i = 0; i < n; ++i) y[i] = std::sin(2 * X[2 * i]) * X[2 * i + 1];
  const View<float> rows{X.data(), n, 2, 2, 1};
  const double squares = std::inner_product(y.begin(), y.end(), y.begin(), 0.0);

  Boosting boosting(rows, y.data(), ones.data(), {1}, {5, 2, 5, 1.0}, 300, 1);
  const Vector rates(60, 0.3);
  std::vector<float> trees(rates.size() * boosting.tree_size());
  boosting.grow(rates.data(), Index(rates.size()), 1, trees.data());
  const float* left = boosting.residuals(0);
  check(std::inner_product(left, left + n, left, 0.0) < 0.01 * squares, "trees fit");

  const auto graph = make_graph();
  Vector start(graph->n_weights()), penalties(start.size());
  std::generate(start.begin(), start.end(), draw);
  Soap soap(*graph, start);
  for (double rate = 0.03; rate > 0; rate -= 1e-4) {
    soap.descend({rows, y.data(), ones.data(), 1, &rate, penalties.data(), 0}, 1);
  }
  const Vector weights = soap.weights();
  const std::vector<float> rounded(weights.begin(), weights.end());
  gradient.resize(weights.size());
  double loss;
  Pass<float>{*graph, rounded.data(), rows, 1}.loss_and_gradient(y.data(), nullptr, loss,
                                                                 gradient.data());
  check(loss < 0.01 * squares, "SOAP fits");
}

// Scratch memory is thread_local, and each fit has threads that come and go.
void check_thread_exit() {
  static std::atomic<int> n_intact{0};
  struct Witness {
    std::vector<int> marks = std::vector<int>(64, 7);
    const Witness* self = this;
    ~Witness() { n_intact += self == this && marks == std::vector<int>(64, 7); }
  };
  constexpr int kThreads = 50;
  for (int i = 0; i < kThreads; ++i) {
    std::thread([] { [[maybe_unused]] thread_local Witness witness; }).join();
  }
  check(n_intact == kThreads, "a thread's objects are intact when they are destroyed");
}

}  // namespace

int main() {
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    check_everything();
    for (Index n : {1, 7, 33, 101}) check_matrices(n);
    check_float_fits();
  }
  check_thread_exit();
  std::printf("core: %d passed, %d failed\n", n_passed, n_failed);
  return n_failed > 0;
}
