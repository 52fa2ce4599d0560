// The layers of a shallow network, with the prior on each of their weights.
//
// The network is link(additive part + sum of neurons). ShallowNetwork, in Python, describes the
// settings.
#pragma once

#include <array>

#include "graph_draft.hpp"

namespace ogive {

// Weights on features share their prior variances at these levels of a Hyperprior: by kind, by
// input, by an input's features of one kind, and by those for each neuron alone.
constexpr int kLevels = 4;

enum class Link { none, output, neurons };

struct ShallowNetwork {
  int additive, hidden;  // the last kinds of feature that the two parts read
  Activation activation;
  Index n_neurons, n_indices, n_factors, n_second_layer;
  Index n_units, unit_width;  // of Bauer and Kohler's own network
  Link link;
  std::array<double, kLevels> sharing;  // each level's strength, or 0 to skip it
  double variance, additive_variance;
};

// The graph's inputs, in order of their columns.
struct FeatureList {
  Values columns, kinds;
  Vector kind_variances;  // relative, before any is learned
};

struct WeightPrior {
  double variance;
  double start_size;  // of a random start, in prior standard deviations
  std::array<std::int32_t, kLevels> groups{-1, -1, -1, -1};
  std::array<double, kLevels> strengths{1, 1, 1, 1};
};

struct NetworkDraft {
  GraphDraft graph;
  std::vector<WeightPrior> weights;
};

NetworkDraft build_network(const ShallowNetwork& network, const FeatureList& features);

}  // namespace ogive
