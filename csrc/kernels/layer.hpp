// The plain description of a network that the kernels read.
#pragma once

#include <cstdint>

namespace ogive {

using Index = std::int64_t;

// Saved models hold these by name, so the numbers are free to change. q is Layer::shape.
enum class Activation : int {
  identity,
  logistic,
  tanh,
  sine,
  exp,
  softplus,
  asinh,
  matern,  // the Matern 3/2 kernel at a distance r, for z = -r^2 / 2
  log,     // log(1 + z), continued below zero by z / (1 - z)
  // The Box-Cox transform of exp(z): (exp(kz) - 1) / k, continued linearly past kz = kBoxCoxCap.
  // Its parameter k, Box and Cox's lambda, is a weight.
  box_cox,
  hinge,       // max(z, 0)^q, a step at q = 0
  power,       // z^q
  limit,       // z on [-1, 1], then approaching +-(1 + q) smoothly; a hard cut at q = 0
  fill,        // z, or 0 where z is NaN
  is_missing,  // 1 where z is NaN
  missing_if,  // NaN where z is 0, and else 0
  match,       // 1 where z is 0
  sum,         // the sum of the sources; no weights
  product,     // the product of the sources; no weights
  // Entry number z of the neuron's q weights, where z is the layer's one source. It is 0 unless z
  // is one of 0, 1, ..., q - 1, and so for NaN too. Its slope is 0.
  lookup,
  // An oblivious tree of depth q with smooth steps: a sum over all 2^q products of q steps.
  // Its weights are the steps, and then the products' coefficients. A step is (the position of its
  // source x among the layer's, start, steepness), and has the value 3t^2 - 2t^3, where t is
  // (x - start) steepness, cut to [0, 1]. Product number i takes step l if bit q - 1 - l of i is
  // set. Trees are grown, and not fitted by gradients, so derivatives by their weights are given as
  // 0.
  tree,
  count
};

// Whether its derivative is one stored slope, with no weights of its own.
constexpr bool has_plain_slope(Activation activation) {
  return activation != Activation::identity && activation != Activation::box_cox &&
         activation < Activation::sum;
}

constexpr double kBoxCoxCap = 6;

constexpr int kMaxTreeDepth = 8, kStepWeights = 3;
constexpr Index tree_weights(int depth) { return kStepWeights * depth + (Index(1) << depth); }

// Values are numbered: 0 is the constant one, then come the inputs, then each layer's neurons.
// A bias is the weight on value 0. Unless its activation says otherwise, a neuron has one weight
// per source.
struct Layer {
  Activation activation;
  double shape;
  Index width;
  const std::int32_t* sources;  // ascending
  Index n_sources;
  Index first_value;
  Index first_weight;
  Index stride;   // weights per neuron
  Index n_still;  // leading sources that no fitted weight can move
  // Whether this is all that reads its moving sources: the neurons of one layer with plain slopes.
  // It then sets their deltas, slopes included, and that layer is `preset`.
  bool sets_deltas = false, preset = false;
};

struct Layout {
  const Layer* layers;
  Index n_layers;
  Index n_frozen;  // leading layers whose weights are never fitted
  Index n_inputs;
  Index n_values;
  Index n_weights;
};

// A read-only matrix with any strides, counted in elements.
template <class T>
struct View {
  const T* data;
  Index rows, columns, row_stride, column_stride;
};

// A few rows of every value. Value v of row r is at [v * stride + r], with the rows in vector
// lanes.
template <class T>
struct Tile {
  T* values;
  T* slopes;         // d value / d z, for the layers that store it
  T* lambda_slopes;  // d value / d k
  T* deltas;         // d output / d value before the backward pass, d output / d z after it
  T* scratch;        // as many values as the widest layer has, padded to whole vectors
  Index rows;
  Index stride;  // rows, rounded up to whole vectors
};

}  // namespace ogive
