// SOAP (Vyas and others, 2024): Adam in the eigenvectors of each layer's gradient covariances.
//
// For a layer's gradient G, neurons by sources, the rows of P and Q follow the eigenvectors of
// the running means of G G' and G'G. Adam's moments are those of P G Q'. A step is linear in the
// batch and needs no matrix of weights by weights, so it suits networks too large for Marquardt.
// Steps are taken in float32, whose rounding is far below a batch's noise.
#pragma once

#include "../util/buffer.hpp"
#include "problem.hpp"

namespace ogive {

// Each step lowers mean of precision (f - y)^2 + sum over weights of penalty |w| on one batch.
struct Batches {
  View<float> X;  // the batches, one after another
  const float* y;
  const float* precisions;
  Index n_steps;
  const double* rates;      // one for each step
  const double* penalties;  // one for each weight
  double decay;             // a step also shrinks the weights by this times its rate
};

class Soap {
 public:
  // The graph must outlive this, and have no frozen layers.
  Soap(const Graph& graph, const Vector& weights);

  void descend(const Batches& batches, int threads);

  const Graph& graph() const { return graph_; }
  Vector weights() const { return {weights_.begin(), weights_.end()}; }

 private:
  // The covariance of one side of a layer's gradient, and its eigenvectors as rows and as columns.
  struct Side {
    explicit Side(Index n);
    void refresh();

    Buffer memory[5];
    bool rotates;
    Matrix<float> covariance{}, rows{}, columns{};
  };

  struct Block {
    explicit Block(const Layer& layer);
    void rotate(const Matrix<float>& G, bool back);
    void add_covariances();
    void refresh();
    void direction(Index step);

    Index first_weight;
    Side neurons, sources;
    Buffer memory[5];
    Matrix<float> gradient, mean, square, half_rotated;
  };

  const Graph& graph_;
  std::vector<float> weights_;
  std::vector<Block> blocks_;
  Index n_steps_ = 0, next_refresh_ = 0;
};

}  // namespace ogive
