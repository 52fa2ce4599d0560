// Descent by minibatches.
#include "../fit/soap.hpp"
#include "arrays.hpp"

namespace ogive::python {

void bind_soap(py::module_& module) {
  py::class_<Soap>(module, "Soap")
      .def(py::init([](const Graph& graph, const Packed<double>& weights) {
             require(graph.layout().n_frozen == 0, "the graph must have no frozen layers");
             return std::make_unique<Soap>(graph, vector_of(weights, graph.n_weights(), "weights"));
           }),
           py::keep_alive<1, 2>())
      .def("descend", [](Soap& self, const Strided<float>& X, const Packed<float>& y,
                         const Packed<float>& precisions, const Packed<double>& rates,
                         const Packed<double>& penalties, double decay, int threads) {
        const View<float> rows = view_of(X, self.graph().n_inputs());
        const Batches batches{rows,
                              data_of(y, {rows.rows}, "y"),
                              data_of(precisions, {rows.rows}, "precisions"),
                              rates.size(),
                              data_of(rates, {-1}, "rates"),
                              data_of(penalties, {self.graph().n_weights()}, "penalties"),
                              decay};
        require(batches.n_steps > 0 && batches.n_steps <= rows.rows, "each step needs a row");
        without_gil([&] { self.descend(batches, threads); });
        return array_of(self.weights());
      });
}

}  // namespace ogive::python
