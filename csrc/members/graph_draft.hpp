// A graph that is being assembled, layer by layer.
#pragma once

#include <numeric>

#include "../fit/problem.hpp"

namespace ogive {

using Values = std::vector<std::int32_t>;  // their numbers in a graph

constexpr std::int32_t kOne = 0;

struct GraphDraft {
  struct Layer {
    Activation activation;
    Values sources;
    Index width;
    double shape;
  };

  explicit GraphDraft(Index n_inputs) : n_values(n_inputs + 1) {}

  // Returns the new neurons' values.
  Values add(Activation activation, Values sources, Index width, double shape = 0) {
    layers.push_back({activation, std::move(sources), width, shape});
    Values values(width);
    std::iota(values.begin(), values.end(), std::int32_t(n_values));
    n_values += width;
    return values;
  }

  std::vector<Layer> layers;
  Index n_values;  // the last is the output
};

inline Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace ogive
