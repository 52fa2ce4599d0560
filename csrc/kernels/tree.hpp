// Tree layers. layer.hpp has the definition, and the order of a tree's weights.
//
// With steps s_1, ..., s_q, a tree is A + s_1 B, where A and B are the trees on s_2, ..., s_q whose
// coefficients are the first and second half of its own. "Folding" in a step is that one operation.

// Where a step reads, in values that are `stride` apart. A damaged position reads the first source.
template <class T>
OGIVE_INLINE Index step_source(const Layer& layer, const T* step, Index stride) {
  return layer.sources[std::max(entry_at(step[0], layer.n_sources), Index(0))] * stride;
}

// How far x is along a step's rise, from 0 to 1.
template <class T>
OGIVE_INLINE Vec<T> step_share(const T* step, Vec<T> x) {
  return clamp<T>((x - step[1]) * step[2], 0, 1);
}

template <class T>
OGIVE_INLINE Vec<T> smoothstep(Vec<T> t) {
  return t * t * (T(3) - (t + t));
}

template <class T, int Depth>
OGIVE_INLINE Vec<T> fold(const T* coefficients, const Vec<T>* steps) {
  if constexpr (Depth == 0) {
    return splat(*coefficients);
  } else {
    return fold<T, Depth - 1>(coefficients, steps + 1) +
           steps[0] * fold<T, Depth - 1>(coefficients + (1 << (Depth - 1)), steps + 1);
  }
}

// The same for a depth that is known only at run time. Subtrees of depth 5 are unrolled.
template <class T>
Vec<T> fold(int depth, const T* coefficients, const Vec<T>* steps) {
  if (depth == 0) return fold<T, 0>(coefficients, steps);
  if (depth == 3) return fold<T, 3>(coefficients, steps);
  if (depth == 5) return fold<T, 5>(coefficients, steps);
  const Vec<T> first = fold<T>(depth - 1, coefficients, steps + 1);
  return first + steps[0] * fold<T>(depth - 1, coefficients + (1 << (depth - 1)), steps + 1);
}

template <class T>
void forward_trees(const Layer& layer, const T* weights, const Tile<T>& tile) {
  const int depth = int(layer.shape);
  for (Index j = 0; j < layer.width; ++j) {
    const T* tree = weights + layer.first_weight + j * layer.stride;
    const T* sources[kMaxTreeDepth];
    for (int l = 0; l < depth; ++l) {
      sources[l] = tile.values + step_source(layer, tree + kStepWeights * l, tile.stride);
    }
    T* values = tile.values + (layer.first_value + j) * tile.stride;
    for (Index r = 0; r < tile.stride; r += kLanes<T>) {
      Vec<T> steps[kMaxTreeDepth];
      for (int l = 0; l < depth; ++l) {
        steps[l] = smoothstep<T>(step_share(tree + kStepWeights * l, load(sources[l] + r)));
      }
      store(values + r, fold<T>(depth, tree + kStepWeights * depth, steps));
    }
  }
}

// Sets slopes[l] to a tree's derivative by step l.
template <class T>
void step_slopes(int depth, const T* coefficients, const Vec<T>* steps, Vec<T>* slopes) {
  // The 2^l subtrees below level l are at [2^l, 2^(l + 1)), and so are the products of steps that
  // multiply them.
  Vec<T> subtrees[2 << kMaxTreeDepth], products[1 << kMaxTreeDepth];
  for (int i = 0; i < 1 << depth; ++i) subtrees[(1 << depth) + i] = splat(coefficients[i]);
  for (int l = depth - 1; l > 0; --l) {
    for (int i = 1 << l; i < 2 << l; ++i) {
      subtrees[i] = subtrees[2 * i] + steps[l] * subtrees[2 * i + 1];
    }
  }
  products[1] = splat(T(1));
  for (int l = 0; l < depth; ++l) {
    Vec<T> sum{};
    for (int i = 1 << l; i < 2 << l; ++i) {
      sum += products[i] * subtrees[2 * i + 1];
      if (l + 1 < depth)
        products[2 * i] = products[i], products[2 * i + 1] = products[i] * steps[l];
    }
    slopes[l] = sum;
  }
}

// Adds to the deltas of the sources.
template <class T>
void backward_trees(const Layer& layer, const T* weights, const Tile<T>& tile) {
  const int depth = int(layer.shape);
  for (Index j = 0; j < layer.width; ++j) {
    const T* tree = weights + layer.first_weight + j * layer.stride;
    for (Index r = 0; r < tile.stride; r += kLanes<T>) {
      Vec<T> shares[kMaxTreeDepth], steps[kMaxTreeDepth], slopes[kMaxTreeDepth];
      Index at[kMaxTreeDepth];
      for (int l = 0; l < depth; ++l) {
        at[l] = step_source(layer, tree + kStepWeights * l, tile.stride) + r;
        shares[l] = step_share(tree + kStepWeights * l, load(tile.values + at[l]));
        steps[l] = smoothstep<T>(shares[l]);
      }
      step_slopes<T>(depth, tree + kStepWeights * depth, steps, slopes);
      const Vec<T> delta = load(tile.deltas + (layer.first_value + j) * tile.stride + r);
      for (int l = 0; l < depth; ++l) {
        const Vec<T> rise = shares[l] * (T(1) - shares[l]) * (6 * tree[kStepWeights * l + 2]);
        store(tile.deltas + at[l], load(tile.deltas + at[l]) + delta * slopes[l] * rise);
      }
    }
  }
}

// One row. Its last steps are folded in first, as above, with pairs of subtrees in the lanes.
inline void row_trees(const Layer& layer, const double* weights, double* values) {
  constexpr int lanes = kLanes<double>;
  const int depth = int(layer.shape);
  double subtrees[(1 << kMaxTreeDepth) + 2 * lanes] = {};
  for (Index j = 0; j < layer.width; ++j) {
    const double* tree = weights + layer.first_weight + j * layer.stride;
    const double* from = tree + kStepWeights * depth;
    if (1 << depth < 2 * lanes) from = std::copy_n(from, 1 << depth, subtrees) - (1 << depth);
    for (int l = depth - 1; l >= 0; --l, from = subtrees) {
      const double* step = tree + kStepWeights * l;
      const Vec<double> s =
          smoothstep<double>(step_share(step, splat(values[step_source(layer, step, 1)])));
      for (int i = 0; i < 1 << l; i += lanes) {
        const Vec<double> a = load(from + 2 * i), b = load(from + 2 * i + lanes);
        store(subtrees + i, alternate<double, 0>(a, b) + s * alternate<double, 1>(a, b));
      }
    }
    values[layer.first_value + j] = subtrees[0];
  }
}
