// A fitted model: its targets, and the head that takes them to its outputs.
#pragma once

#include <optional>

#include "predictor.hpp"

namespace ogive {

enum class Link { identity, exp, softmax };

// outputs = clip(link(weights [1, targets]) - shift, low, high), from number `first` on.
struct Readout {
  std::vector<double> weights;
  Index first, n_outputs;
  Link link;
  double shift, low, high;
};

class Model {
 public:
  // With no readout, each target is an output. With one, a target may have more inputs than the
  // first has, which are the values of the targets from the first on.
  Model(std::vector<std::shared_ptr<const Predictor>> targets, std::optional<Readout> readout);

  Index n_inputs() const { return targets_[0]->graph().n_inputs(); }
  Index n_outputs() const { return readout_ ? readout_->n_outputs : Index(targets_.size()); }

  // `count` outputs from number `first` on, as rows by outputs. If `gradient` is set, their
  // derivatives instead, as rows by outputs by inputs.
  void evaluate(const View<double>& X, Index first, Index count, bool gradient, int threads,
                double* out) const;

 private:
  void evaluate_separate(const View<double>& X, Index first, Index count, bool gradient,
                         int threads, double* out) const;
  // Rows by the inputs and then the targets; and unless it is null, rows by targets by inputs.
  void evaluate_chain(const View<double>& X, int threads, double* values, double* slopes) const;
  void evaluate_readout(const View<double>& X, Index first, Index count, bool gradient, int threads,
                        double* out) const;

  std::vector<std::shared_ptr<const Predictor>> targets_;
  std::optional<Readout> readout_;
};

}  // namespace ogive
