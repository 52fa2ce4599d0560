#include "graph.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <string>

namespace ogive {

namespace {

// These keep a thread's scratch, which holds a vector per value and per weight, under 4 GiB.
constexpr Index kMaxValues = Index(1) << 23, kMaxWeights = Index(1) << 25;
constexpr double kMaxDegree = 64;
constexpr double kMaxEntries = 1 << 24;  // up to here, a float holds every whole number

void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(std::string("invalid network: ") + what);
}

bool is_weightless(Activation activation) {
  return activation == Activation::sum || activation == Activation::product;
}

Index weights_per_neuron(const LayerSpec& spec) {
  if (is_weightless(spec.activation)) return 0;
  if (spec.activation == Activation::lookup) return Index(spec.shape);
  if (spec.activation == Activation::tree) return tree_weights(int(spec.shape));
  return spec.n_sources + (spec.activation == Activation::box_cox);
}

void check(const LayerSpec& spec, Index sources_left) {
  const Activation activation = spec.activation;
  require(activation >= Activation::identity && activation < Activation::count,
          "unknown activation");
  require(spec.width >= 1 && spec.width <= kMaxValues, "a layer's width is out of range");
  require(spec.width == 1 || !is_weightless(activation), "a sum or product must have width 1");
  require(spec.n_sources >= 1 && spec.n_sources <= sources_left, "a layer lacks its sources");
  if (activation == Activation::lookup) {
    require(spec.n_sources == 1, "a lookup must have one source");
    require(spec.shape >= 1 && spec.shape <= kMaxEntries && spec.shape == std::floor(spec.shape),
            "a lookup's shape must be the size of its table");
    return;
  }
  require(spec.shape >= 0 && spec.shape <= kMaxDegree, "a layer's shape is out of range");
  const bool is_depth =
      spec.shape >= 1 && spec.shape <= kMaxTreeDepth && spec.shape == std::floor(spec.shape);
  require(activation != Activation::tree || is_depth, "a tree's depth must be from 1 to 8");
  const bool has_degree = activation == Activation::hinge || activation == Activation::power;
  require(!has_degree || spec.shape == std::floor(spec.shape), "a degree must be whole");
}

}  // namespace

Graph::Graph(Index n_inputs, const std::vector<LayerSpec>& specs, std::vector<std::int32_t> sources,
             std::vector<std::int32_t> outputs, Index n_frozen)
    : sources_(std::move(sources)), outputs_(std::move(outputs)) {
  require(n_inputs >= 0 && n_inputs < kMaxValues, "the number of inputs is out of range");
  require(n_frozen >= 0 && n_frozen <= Index(specs.size()), "more frozen layers than layers");
  Index n_values = 1 + n_inputs, n_weights = 0, n_still_values = n_values;
  const std::int32_t *next = sources_.data(), *end = next + sources_.size();
  for (const LayerSpec& spec : specs) {
    check(spec, end - next);
    const std::int32_t* last = next + spec.n_sources;
    require(std::adjacent_find(next, last, std::greater_equal<>()) == last,
            "a layer's sources must ascend");
    require(*next >= 0 && last[-1] < n_values, "a layer reads a value that does not precede it");
    const Index stride = weights_per_neuron(spec);
    const Index n_still = std::lower_bound(next, last, n_still_values) - next;
    layers_.push_back({spec.activation, spec.shape, spec.width, next, spec.n_sources, n_values,
                       n_weights, stride, n_still});
    next = last;
    n_values += spec.width;
    n_weights += spec.width * stride;
    widest_ = std::max(widest_, spec.width);
    require(n_values <= kMaxValues && n_weights <= kMaxWeights, "too many neurons or weights");
    if (Index(layers_.size()) <= n_frozen) {
      n_still_values = n_values;
      n_frozen_weights_ = n_weights;
    }
  }
  require(next == end, "sources are left over");
  require(!outputs_.empty(), "there is no output");
  for (std::int32_t output : outputs_) require(output >= 0 && output < n_values, "no such output");
  link_sole_readers(n_values);
  layout_ = {layers_.data(), Index(layers_.size()), n_frozen, n_inputs, n_values, n_weights};
}

void Graph::link_sole_readers(Index n_values) {
  std::vector<std::int32_t> readers(n_values);
  for (std::int32_t value : sources_) ++readers[value];
  ++readers[outputs_[0]];
  for (std::size_t l = 1; l < layers_.size(); ++l) {
    Layer &layer = layers_[l], &below = layers_[l - 1];
    const std::int32_t* moving = layer.sources + layer.n_still;
    const auto alone = [&](std::int32_t value) { return readers[value] == 1; };
    layer.sets_deltas = below.preset =
        layer.activation < Activation::sum && has_plain_slope(below.activation) &&
        layer.n_sources - layer.n_still == below.width && *moving == below.first_value &&
        std::all_of(moving, moving + below.width, alone);
  }
}

}  // namespace ogive
