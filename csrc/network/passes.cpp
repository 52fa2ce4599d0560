#include "passes.hpp"

#include <array>
#include <numeric>
#include <stdexcept>

#include "../util/buffer.hpp"
#include "../util/parallel.hpp"

namespace ogive {

namespace {

// A longer tile spreads each layer's overhead; a shorter one keeps a large network in the cache.
constexpr Index kTileRows = 256, kTileBytes = 1 << 20;
// Every layer adds to the inputs' deltas, so a shorter tile that keeps those close is quicker.
constexpr Index kInputTileVectors = 8;
// A Jacobian of this size would not stay in the cache. It is written around it, from longer tiles.
constexpr Index kStreamedBytes = 1 << 24, kStreamedTile = 2;
// Each chunk of rows has a gradient of its own. More chunks balance more threads.
constexpr Index kMaxChunks = 128, kPartialBytes = 1 << 27;
// Rows that repay clearing and summing a chunk's gradient, once there are chunks for a few threads.
constexpr Index kChunkRows = 512, kFewChunks = 2;
// The fewest vectors of rows that do so at all, and how many the kernels take together.
constexpr Index kChunkVectors = 12, kStripVectors = 4;
constexpr Index kPageBytes = 4096;

// Per thread, and kept between calls: fresh pages would cost more than a small pass.
struct Scratch {
  Buffer tile, room, partials;
};

Scratch& scratch() {
  thread_local Scratch own;
  return own;
}

// A tile and, if its rows are observations, their tangents: see kernels/dual.hpp.
template <class T>
struct Tiles : Tile<T> {
  Tile<T> dual;
  Index first_row;
};

// What a pass differentiates by.
enum class By { nothing, weights, inputs };

void require_observable(const Layout& layout) {
  for (const Layer* layer = layout.layers; layer < layout.layers + layout.n_layers; ++layer) {
    if (layer->activation == Activation::lookup || layer->activation == Activation::tree) {
      throw std::invalid_argument("the slopes of trees and lookups cannot be observed");
    }
  }
}

// The split of a pass into chunks of rows, and of those into tiles.
template <class T>
class Sweep {
 public:
  Sweep(const Pass<T>& pass, By by, Index repeats = 1, Index tile_factor = 1)
      : pass_(pass), layout_(pass.graph.layout()), by_(by) {
    if (observes()) require_observable(layout_);
    const Index rows = pass.X.rows, row_bytes = n_tiles() * layout_.n_values * Index(sizeof(T));
    tile_rows_ = by == By::inputs ? kInputTileVectors * kernels.lanes : kTileRows;
    while (tile_rows_ > kernels.lanes && tile_rows_ * row_bytes > kTileBytes) tile_rows_ /= 2;
    tile_rows_ *= tile_factor;
    n_vectors_ = (rows + kernels.lanes - 1) / kernels.lanes;
    // Per byte, since float has twice the lanes.
    work_ = double(rows) * double(pass.graph.cost()) * double((by != By::nothing) + repeats) *
            double(n_tiles()) * sizeof(T) / 8;
    const Index least_vectors = by == By::weights && repeats == 1 ? kChunkVectors : 1;
    const Index partial_bytes = (layout_.n_weights + 1) * Index(sizeof(T));
    n_chunks = std::min({std::max(rows / kChunkRows / kFewChunks, Index(1)) * kFewChunks,
                         Index(work_ / kWorkPerThread), n_vectors_ / least_vectors, kMaxChunks,
                         kPartialBytes / partial_bytes});
    n_chunks = std::max(n_chunks, Index(1));
  }

  // Calls body(chunk) for every chunk.
  template <class Body>
  bool chunks(const Body& body) {
    parallel_for(n_chunks, work_, pass_.threads, body);
    return finite_;
  }

  // Runs each tile of a chunk forward, then calls body(tile, first row).
  template <class Body>
  void tiles(Index chunk, const Body& body) {
    const Index begin = first_row(chunk),
                end = chunk + 1 < n_chunks ? first_row(chunk + 1) : pass_.X.rows;
    const Index longest = std::min(tile_rows_, round_up(end - begin, kernels.lanes));
    const Index size = layout_.n_values * longest;
    const Index arrays = 4 * n_tiles() * size;
    T* memory = scratch().tile.get<T>(arrays + round_up(pass_.graph.widest(), kPadOf<T>) * longest);
    const Index n_unsloped = by_ == By::inputs || observes() ? 0
                             : by_ == By::weights            ? layout_.n_frozen
                                                             : layout_.n_layers;
    for (Index first = begin; first < end; first += tile_rows_) {
      const Index rows = std::min(tile_rows_, end - first);
      const auto tile_at = [&](T* at) {
        return Tile<T>{at,
                       at + size,
                       at + 3 * size,
                       at + 2 * size,
                       memory + arrays,
                       rows,
                       round_up(rows, kernels.lanes)};
      };
      const Tiles<T> tile{tile_at(memory), tile_at(memory + arrays - 4 * size), first};
      load(0, first, tile);
      kernels.forward(layout_, pass_.weights, tile, n_unsloped);
      if (observes()) {
        load(layout_.n_inputs, first, tile.dual);
        kernels.forward_dual(layout_, pass_.weights, tile, tile.dual);
      }
      body(tile, first);
    }
  }

  bool observes() const { return pass_.X.columns == observation_columns(pass_.graph); }

  // A value for each of the tile's rows, or what they observe of it, which is put in `spare`.
  const T* output(const Tiles<T>& tile, Index value, T* spare) const {
    const T *f = tile.values + value * tile.stride,
            *slopes = tile.dual.values + value * tile.stride;
    if (!observes()) return f;
    for (Index r = 0; r < tile.rows; ++r) spare[r] = value_share(tile, r) * f[r] + slopes[r];
    return spare;
  }

  template <class Body>
  bool all_tiles(const Body& body) {
    return chunks([&](Index chunk) { tiles(chunk, body); });
  }

  // Runs a tile backward from d output = seeds, or from ones if they are null.
  void backward(const Tiles<T>& tile, const T* seeds, T* room = nullptr) const {
    if (observes()) return backward_dual(tile, seeds, room);
    const bool to_inputs = by_ == By::inputs;
    kernels.clear(layout_, tile, to_inputs);
    T* output = tile.deltas + pass_.graph.outputs()[0] * tile.stride;
    seeds ? std::copy_n(seeds, tile.rows, output) : std::fill_n(output, tile.rows, T(1));
    kernels.backward(layout_, pass_.weights, tile, to_inputs, room);
  }

  // out = J'u, where seed(chunk, tile, first row) returns the tile's part of u.
  template <class Seed>
  bool pull_back(const Seed& seed, T* out) {
    const Index p = layout_.n_weights;
    T* partials = scratch().partials.get<T>((n_chunks - 1) * p);
    chunks([&](Index chunk) {
      T* room = scratch().room.get<T>(p * kernels.lanes);
      kernels.start_gradient(layout_, room);
      std::array<T, kTileRows> seeds;
      tiles(chunk, [&](const Tiles<T>& tile, Index first) {
        backward(tile, seed(chunk, tile, first, seeds.data()), room);
      });
      kernels.finish_gradient(layout_, room, chunk ? partials + (chunk - 1) * p : out);
    });
    for (Index chunk = 1; chunk < n_chunks; ++chunk) {
      for (Index w = 0; w < p; ++w) out[w] += partials[(chunk - 1) * p + w];
    }
    return finite_;
  }

  const TileKernels<T>& kernels = tile_kernels<T>();
  Index n_chunks;

 private:
  Index n_tiles() const { return 1 + observes(); }

  // Loads as many columns of X as the graph has inputs.
  void load(Index first_column, Index first_row, const Tile<T>& tile) {
    View<T> X = pass_.X;
    X.data += first_column * X.column_stride;
    X.columns = layout_.n_inputs;
    if (!kernels.load(X, first_row, tile)) finite_ = false;
  }

  // The a of one of a tile's observations.
  T value_share(const Tiles<T>& tile, Index r) const {
    const View<T>& X = pass_.X;
    return X.data[(tile.first_row + r) * X.row_stride + (X.columns - 1) * X.column_stride];
  }

  void backward_dual(const Tiles<T>& tile, const T* seeds, T* room) const {
    const Index at = pass_.graph.outputs()[0] * tile.stride;
    kernels.clear(layout_, tile, true);
    kernels.clear(layout_, tile.dual, true);
    for (Index r = 0; r < tile.rows; ++r) {
      tile.dual.deltas[at + r] = seeds ? seeds[r] : T(1);
      tile.deltas[at + r] = value_share(tile, r) * tile.dual.deltas[at + r];
    }
    kernels.backward_dual(layout_, pass_.weights, tile, tile.dual, room);
  }

  Index first_row(Index chunk) const {
    const Index multiple = n_vectors_ >= n_chunks * kChunkVectors ? kStripVectors : 1;
    return (n_vectors_ * chunk / n_chunks + multiple / 2) / multiple * multiple * kernels.lanes;
  }

  const Pass<T>& pass_;
  const Layout& layout_;
  By by_;
  Index tile_rows_, n_vectors_;
  double work_;
  std::atomic<bool> finite_{true};
};

// Writes a zero to each page of a matrix that is about to be filled. The system clears a fresh page
// at its first use, and threads that split the columns would all wait for it at the same pages.
template <class T>
void touch_pages(T* out, Index rows, Index columns, Index stride, int threads) {
  if (threads < 2) return;
  parallel_for(threads, double(threads) * kWorkPerThread, threads, [&](Index task) {
    for (Index i = rows * task / threads; i < rows * (task + 1) / threads; ++i) {
      for (Index j = 0; j < columns; j += kPageBytes / sizeof(T)) out[i * stride + j] = 0;
    }
  });
}

}  // namespace

template <class T>
bool Pass<T>::predict(T* out) const {
  Sweep<T> sweep(*this, By::nothing);
  return sweep.all_tiles([&](const Tiles<T>& tile, Index first) {
    std::array<T, kTileRows> spare;
    T* to = out + first;
    for (std::int32_t output : graph.outputs()) {
      std::copy_n(sweep.output(tile, output, spare.data()), tile.rows, to);
      to += X.rows;
    }
  });
}

template <class T>
bool Pass<T>::loss_and_gradient(const T* y, const T* precisions, double& loss, T* gradient) const {
  Sweep<T> sweep(*this, By::weights);
  struct alignas(64) Sum {  // a cache line each, so that threads do not share one
    double value;
  };
  std::array<Sum, kMaxChunks> losses;
  std::fill_n(losses.begin(), sweep.n_chunks, Sum{0});
  const auto seed = [&](Index chunk, const Tiles<T>& tile, Index first, T* seeds) {
    const T* f = sweep.output(tile, graph.outputs()[0], seeds);
    double sum = 0;
    for (Index r = 0; r < tile.rows; ++r) {
      const T error = f[r] - y[first + r];
      const T weighted = precisions ? precisions[first + r] * error : error;
      sum += double(weighted) * double(error);
      seeds[r] = 2 * weighted;
    }
    losses[chunk].value += sum;
    return seeds;
  };
  const bool finite = sweep.pull_back(seed, gradient);
  loss = 0;
  for (Index chunk = 0; chunk < sweep.n_chunks; ++chunk) loss += losses[chunk].value;
  return finite;
}

template <class T>
bool Pass<T>::jacobian(const T* row_scales, const T* scales, T* out, Index stride) const {
  const Index first_weight = graph.n_frozen_weights(), n_weights = graph.n_weights();
  const Index n_dead = scales ? std::count(scales + first_weight, scales + n_weights, T(0)) : 0;
  const Index n_live = n_weights - first_weight - n_dead;
  const bool streams = n_live * X.rows * Index(sizeof(T)) >= kStreamedBytes;
  if (streams) touch_pages(out, n_live, X.rows, stride, threads);
  Sweep<T> sweep(*this, By::weights, 4, streams ? kStreamedTile : 1);
  return sweep.all_tiles([&](const Tiles<T>& tile, Index first) {
    sweep.backward(tile, row_scales ? row_scales + first : nullptr);
    if (sweep.observes()) {
      sweep.kernels.jacobian_dual(graph.layout(), tile, tile.dual, scales, out + first, stride);
    } else {
      sweep.kernels.jacobian(graph.layout(), tile, scales, out + first, stride, streams);
    }
  });
}

template <class T>
bool Pass<T>::jacobian_times(const T* directions, Index n, T* out) const {
  Sweep<T> sweep(*this, By::weights, n);
  return sweep.all_tiles([&](const Tiles<T>& tile, Index first) {
    std::array<T, kTileRows> sums;
    sweep.backward(tile, nullptr);
    for (Index k = 0; k < n; ++k) {
      const T* direction = directions + k * graph.n_weights();
      sweep.kernels.tangent(graph.layout(), tile, direction, sums.data());
      std::copy_n(sums.data(), tile.rows, out + k * X.rows + first);
    }
  });
}

template <class T>
bool Pass<T>::transposed_times(const T* u, T* out) const {
  const auto seed = [&](Index, const Tile<T>&, Index first, T*) { return u + first; };
  return Sweep<T>(*this, By::weights).pull_back(seed, out);
}

template <class T>
bool Pass<T>::input_gradient(T* out) const {
  Sweep<T> sweep(*this, By::inputs);
  return sweep.all_tiles([&](const Tiles<T>& tile, Index first) {
    sweep.backward(tile, nullptr);
    for (Index r = 0; r < tile.rows; ++r) {
      T* row = out + (first + r) * X.columns;
      for (Index j = 0; j < X.columns; ++j) row[j] = tile.deltas[(1 + j) * tile.stride + r];
    }
  });
}

template struct Pass<float>;
template struct Pass<double>;

}  // namespace ogive
