#include "block_jacobian.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "../linalg/matrix.hpp"
#include "../util/parallel.hpp"

namespace ogive {

namespace {

// The rows of the Jacobian that are held at a time: fewer if they would take more doubles than
// kChunkValues.
constexpr Index kChunkRows = 256, kChunkValues = 1 << 22;

}  // namespace

std::vector<Index> unit_block_sizes(const Graph& graph) {
  // A block ends with a coefficient or the bias of a module's sum, which are the only weights
  // with no activation.
  std::vector<Index> sizes;
  Index size = 0;
  for (Index l = 0; l < graph.layout().n_layers; ++l) {
    const Layer& layer = graph.layout().layers[l];
    size += layer.width * layer.stride;
    if (layer.activation != Activation::identity) continue;
    sizes.push_back(size);
    size = 0;
  }
  return sizes;
}

BlockJacobian::BlockJacobian(const Graph& graph, std::vector<Index> sizes,
                             std::vector<double> scales)
    : sizes_(std::move(sizes)), scales_(std::move(scales)) {
  Index live = graph.n_weights() - graph.n_frozen_weights();
  if (!scales_.empty()) {
    if (Index(scales_.size()) != graph.n_weights()) {
      throw std::invalid_argument("there must be one scale for each weight");
    }
    live -= std::count(scales_.begin() + graph.n_frozen_weights(), scales_.end(), 0.0);
  }
  constexpr const char* kBadSizes = "block sizes must be positive and add up to the live weights";
  for (Index size : sizes_) {
    if (size < 1 || size > live - n_live()) throw std::invalid_argument(kBadSizes);
    first_weights_.push_back(n_live() + size);
    first_entries_.push_back(n_gauss_newton_entries() + size * size);
  }
  if (n_live() != live) throw std::invalid_argument(kBadSizes);
}

void BlockJacobian::sparsity(Index n_rows, std::int32_t* rows, std::int32_t* column_starts) const {
  for (Index b = 0; b < Index(sizes_.size()); ++b) {
    for (Index w = first_weights_[b]; w < first_weights_[b + 1]; ++w) {
      std::iota(rows + w * n_rows, rows + (w + 1) * n_rows, std::int32_t(b * n_rows));
    }
  }
  for (Index w = 0; w <= n_live(); ++w) column_starts[w] = std::int32_t(w * n_rows);
}

bool BlockJacobian::gauss_newton(const Pass<double>& pass, const double* precisions,
                                 double* out) const {
  const Index n_blocks = Index(sizes_.size());
  std::vector<Buffer> gram_memory(n_blocks);
  std::vector<Dense> grams;
  for (Index b = 0; b < n_blocks; ++b) grams.push_back(gram_memory[b].zeros(sizes_[b], sizes_[b]));

  const Index step = std::min(round_up(1 + kChunkValues / (n_live() + 1), kPad), kChunkRows);
  std::vector<double> roots(step, 1.0);
  Buffer chunk_memory;
  bool finite = true;
  for (Index first = 0; first < pass.X.rows; first += step) {
    Pass<double> part = pass;
    part.X.data += first * pass.X.row_stride;
    const Index rows = part.X.rows = std::min(step, pass.X.rows - first);
    for (Index i = 0; precisions && i < rows; ++i) roots[i] = std::sqrt(precisions[first + i]);
    const Dense chunk = chunk_memory.matrix(n_live(), rows);
    finite &= blocks(part, roots.data(), chunk.data, chunk.stride);
    const double work = 0.5 * double(n_gauss_newton_entries()) * double(rows);
    parallel_for(n_blocks, work, pass.threads, [&](Index b) {
      add_row_gram(chunk.block(first_weights_[b], 0, sizes_[b], rows), grams[b], 1);
    });
  }

  for (Index b = 0; b < n_blocks; ++b) {  // only the upper triangles were summed
    double* square = out + first_entries_[b];
    const Index size = sizes_[b];
    for (Index i = 0; i < size; ++i) {
      for (Index j = i; j < size; ++j) square[i * size + j] = square[j * size + i] = grams[b][i][j];
    }
  }
  return finite;
}

}  // namespace ogive
