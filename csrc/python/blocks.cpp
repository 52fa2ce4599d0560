// The block-diagonal Jacobian. Each method returns its result and whether X was finite.
#include <limits>

#include "../network/block_jacobian.hpp"
#include "arrays.hpp"

namespace ogive::python {

namespace {

// The blocks, with the graph that they were cut from.
struct GraphBlocks {
  std::shared_ptr<const Graph> graph;
  BlockJacobian jacobian;

  template <class T>
  Pass<T> pass(const Packed<T>& weights, const Strided<T>& X, int threads) const {
    return {*graph, data_of(weights, {graph->n_weights()}, "weights"),
            view_of(X, graph->n_inputs()), threads};
  }
};

GraphBlocks make_blocks(std::shared_ptr<Graph> graph, std::vector<Index> sizes,
                        const std::optional<Packed<double>>& scales) {
  require(graph != nullptr, "graph must not be None");
  Vector factors = scales ? vector_of(*scales, graph->n_weights(), "scales") : Vector();
  return {graph, BlockJacobian(*graph, std::move(sizes), std::move(factors))};
}

// B as scipy's (data, indices, indptr) for compressed sparse columns.
template <class T>
py::tuple sparse_columns(const GraphBlocks& self, const Packed<T>& weights, const Strided<T>& X,
                         int threads) {
  const Pass<T> pass = self.pass(weights, X, threads);
  const Index n = pass.X.rows, p = self.jacobian.n_live();
  require(double(n) * double(p) <= std::numeric_limits<std::int32_t>::max(),
          "the block Jacobian has too many values for 32-bit indices");
  py::array_t<T> values(n * p);
  py::array_t<std::int32_t> rows(n * p), starts(p + 1);
  const bool finite = without_gil([&] {
    self.jacobian.sparsity(n, rows.mutable_data(), starts.mutable_data());
    return self.jacobian.blocks<T>(pass, nullptr, values.mutable_data(), n);
  });
  return py::make_tuple(py::make_tuple(values, rows, starts), finite);
}

// A list of square arrays, which are views of one allocation.
py::tuple gauss_newton(const GraphBlocks& self, const Packed<double>& weights,
                       const Strided<double>& X, int threads,
                       const std::optional<Packed<double>>& precisions) {
  const Pass<double> pass = self.pass(weights, X, threads);
  const double* factors =
      precisions ? data_of(*precisions, {pass.X.rows}, "sample_weight") : nullptr;
  py::array_t<double> entries(self.jacobian.n_gauss_newton_entries());
  double* next = entries.mutable_data();
  const bool finite = without_gil([&] { return self.jacobian.gauss_newton(pass, factors, next); });
  py::list squares;
  for (Index size : self.jacobian.sizes()) {
    squares.append(py::array_t<double>({size, size}, next, entries));
    next += size * size;
  }
  return py::make_tuple(squares, finite);
}

}  // namespace

void bind_blocks(py::module_& module) {
  module.def("unit_block_sizes", unit_block_sizes);
  py::class_<GraphBlocks>(module, "BlockJacobian")
      .def(py::init(&make_blocks), "graph"_a, "sizes"_a, "scales"_a = py::none())
      .def("sparse_columns",
           [](const GraphBlocks& self, const py::array& weights, const py::array& X, int threads) {
             return weights.dtype().is(py::dtype::of<float>())
                        ? sparse_columns<float>(self, weights, X, threads)
                        : sparse_columns<double>(self, weights, X, threads);
           })
      .def("gauss_newton", gauss_newton);
}

}  // namespace ogive::python
