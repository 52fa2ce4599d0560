#include "shallow_network.hpp"

namespace ogive {

namespace {

// The prior on some of a layer's weights, as neurons by sources.
using Block = std::vector<std::vector<WeightPrior>>;

// Weights whose prior variance is not learned.
Block fixed(Index width, Index n_sources, double variance, double start_size = 1) {
  return Block(width, std::vector<WeightPrior>(n_sources, {variance, start_size}));
}

// One of `count` equal shares of the neurons.
Block share(const Block& block, Index index, Index count) {
  const Index size = Index(block.size()) / count;
  return {block.begin() + index * size, block.begin() + (index + 1) * size};
}

class NetworkBuilder {
 public:
  NetworkBuilder(const ShallowNetwork& network, const FeatureList& features)
      : network_(network), features_(features), draft_{GraphDraft(features.kinds.size()), {}} {
    for (std::size_t f = 0; f < features.columns.size(); ++f) {
      n_inputs_ += f > 0 && features.columns[f] != features.columns[f - 1];
      inputs_.push_back(n_inputs_ - 1);
    }
  }

  NetworkDraft build() {
    Values hidden = network_.n_units ? units() : network_.n_neurons ? neurons() : Values{};
    Block top = shared(1, Index(hidden.size()), 1);
    const auto [features, additive] =
        on_features(network_.additive, 1, network_.additive_variance, 0);
    const Block offset = fixed(1, 1, 10, 0), lambda = fixed(1, 1, 1, 0);
    if (network_.link == Link::neurons) {
      hidden = add(Activation::box_cox, joined({kOne}, hidden), {offset, top, lambda});
      top = fixed(1, 1, 1);
    }
    const Values sources = joined(joined({kOne}, features), hidden);
    if (network_.link == Link::output) {
      add(Activation::box_cox, sources, {offset, additive, top, lambda});
    } else {
      add(Activation::identity, sources, {offset, additive, top});
    }
    return std::move(draft_);
  }

 private:
  Values units() {
    const Index count = network_.n_units, width = network_.unit_width;
    const auto [features, first] =
        on_features(network_.hidden, width * count, network_.variance, 1);
    const Block second = shared(count, width, 4);
    Values units;
    for (Index k = 0; k < count; ++k) {
      const Values inner = with_biases(Activation::tanh, features, share(first, k, count));
      units = joined(units, with_biases(Activation::tanh, inner, share(second, k, count)));
    }
    return units;
  }

  Values neurons() {
    const Index n = network_.n_neurons, n_indices = network_.n_indices, count = network_.n_factors;
    auto [sources, block] =
        on_features(network_.hidden, n_indices ? n_indices : n * count, network_.variance, 1);
    if (n_indices) {
      sources = add(Activation::identity, sources, {block});
      block = fixed(n * count, n_indices, 1 / double(n_indices));
    }
    std::vector<Values> factors;
    for (Index k = 0; k < count; ++k) {
      factors.push_back(with_biases(network_.activation, sources, share(block, k, count)));
    }
    if (count == 1) {
      const Index second = network_.n_second_layer;
      return second ? with_biases(Activation::tanh, factors[0], shared(second, n, 1)) : factors[0];
    }
    Values products;
    for (Index i = 0; i < n; ++i) {
      Values own;
      for (const Values& factor : factors) own.push_back(factor[i]);
      products.push_back(draft_.graph.add(Activation::product, own, 1)[0]);
    }
    return products;
  }

  // Weights that learn one variance, starting from `variance` for a neuron's whole sum.
  Block shared(Index width, Index n_sources, double variance) {
    WeightPrior prior{variance / double(std::max<Index>(n_sources, 1)), 1};
    prior.groups[0] = n_groups_++;
    prior.strengths[0] = 2;
    return Block(width, std::vector<WeightPrior>(n_sources, prior));
  }

  // The values of the features up to a kind, and weights on them that learn their relevance.
  std::pair<Values, Block> on_features(int last_kind, Index width, double variance, double start) {
    const auto n_kinds = std::int32_t(features_.kind_variances.size());
    const std::int32_t n_sets = n_kinds * n_inputs_;
    Values values;
    Block block(width);
    for (std::size_t f = 0; f < inputs_.size(); ++f) {
      const std::int32_t kind = features_.kinds[f], set = inputs_[f] * n_kinds + kind;
      if (kind > last_kind) continue;
      values.push_back(std::int32_t(f + 1));
      for (std::int32_t neuron = 0; neuron < width; ++neuron) {
        WeightPrior prior{variance / n_inputs_ * features_.kind_variances[kind], start};
        const std::int32_t labels[] = {kind, inputs_[f], set, set + n_sets * neuron};
        for (int level = 0; level < (width > 1 ? kLevels : kLevels - 1); ++level) {
          if (network_.sharing[level] == 0) continue;
          prior.groups[level] = n_groups_ + labels[level];
          prior.strengths[level] = network_.sharing[level];
        }
        block[neuron].push_back(prior);
      }
    }
    n_groups_ += n_sets * std::int32_t(width);
    return {values, block};
  }

  Values with_biases(Activation activation, const Values& sources, const Block& block) {
    const Index width = Index(block.size());
    const Block lambdas = fixed(width, activation == Activation::box_cox, 1, 0.3);
    return add(activation, joined({kOne}, sources), {fixed(width, 1, 0.5), block, lambdas});
  }

  // A layer whose neurons have the weights of each block in turn.
  Values add(Activation activation, const Values& sources, const std::vector<Block>& blocks) {
    for (std::size_t neuron = 0; neuron < blocks[0].size(); ++neuron) {
      for (const Block& block : blocks) {
        draft_.weights.insert(draft_.weights.end(), block[neuron].begin(), block[neuron].end());
      }
    }
    const double degree = activation == Activation::hinge;
    return draft_.graph.add(activation, sources, Index(blocks[0].size()), degree);
  }

  const ShallowNetwork& network_;
  const FeatureList& features_;
  NetworkDraft draft_;
  Values inputs_;  // each feature's, numbered from zero
  std::int32_t n_inputs_ = 1, n_groups_ = 0;
};

}  // namespace

NetworkDraft build_network(const ShallowNetwork& network, const FeatureList& features) {
  return NetworkBuilder(network, features).build();
}

}  // namespace ogive
