// What is measured after a fit: the columns' relevance, and where the table has rows.
#include <set>

#include "../analysis/permutation_effects.hpp"
#include "../analysis/support_boxes.hpp"
#include "arrays.hpp"

namespace ogive::python {

namespace {

constexpr std::size_t kLabelsPerCall = 64;  // between two looks for Ctrl-C

// The labels that occur, but for negative ones, and the changes for each.
py::tuple run_swap_effects(const Graph& graph, const Packed<double>& weights,
                           const Strided<double>& X, const Packed<std::int32_t>& labels,
                           int threads) {
  const Pass<double> pass{graph, data_of(weights, {graph.n_weights()}, "weights"),
                          view_of(X, graph.n_inputs()), threads};
  require(graph.outputs().size() == 1 && pass.X.rows > 0, "it needs one output, and some rows");
  const std::int32_t* given = data_of(labels, {graph.n_inputs()}, "labels");
  const std::set<std::int32_t> distinct(given, given + labels.size());
  const std::vector<std::int32_t> wanted(distinct.lower_bound(0), distinct.end());
  py::array_t<double> changes({Index(wanted.size()), pass.X.rows});
  double* out = changes.mutable_data();
  for (std::size_t first = 0; first < wanted.size(); first += kLabelsPerCall) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    const std::size_t end = std::min(first + kLabelsPerCall, wanted.size());
    const std::vector<std::int32_t> own(wanted.begin() + first, wanted.begin() + end);
    without_gil([&] { swap_effects(pass, given, own, out + first * pass.X.rows); });
  }
  return py::make_tuple(py::array_t<std::int32_t>(wanted.size(), wanted.data()), changes);
}

// A row for each box: its first bins, and then its last.
py::array_t<Index> run_find_boxes(const Packed<std::uint8_t>& bins, Index n_bins, Index least_rows,
                                  double surprise, double lesser_surprise) {
  require_shape(bins, {-1, -1}, "bins");
  const Index d = bins.shape(1);
  const auto is_valid = [&](Index bin) { return bin < n_bins; };
  require(n_bins > 0 && n_bins <= 256 && least_rows > 0 && least_rows < 1 << 30 &&
              std::all_of(bins.data(), bins.data() + bins.size(), is_valid),
          "a bin or a count is out of range");
  const View<std::uint8_t> view{bins.data(), bins.shape(0), d, d, 1};
  const BoxOptions options{n_bins, least_rows, surprise, lesser_surprise};
  const std::vector<Box> boxes = without_gil([&] { return find_boxes(view, options); });
  py::array_t<Index> result({Index(boxes.size()), 2 * d});
  Index* out = result.mutable_data();
  for (const Box& box : boxes) {
    out = std::copy(box.last.begin(), box.last.end(), std::copy_n(box.first.begin(), d, out));
  }
  return result;
}

}  // namespace

void bind_analysis(py::module_& module) {
  module.def("swap_effects", run_swap_effects);
  module.def("find_boxes", run_find_boxes);
}

}  // namespace ogive::python
