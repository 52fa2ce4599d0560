// A graph's passes over rows of observations: see Pass.
#include "arrays.hpp"

namespace ogive::python {

namespace {

using Method = bool (*)(const Pass<double>&, double* out);

// A pass whose result has `n_results` entries for each observation.
py::array_t<double> run(const Graph& graph, const Packed<double>& weights,
                        const Strided<double>& rows, int threads, Index n_results, Method method) {
  const Pass<double> pass{graph, data_of(weights, {graph.n_weights()}, "weights"),
                          view_of(rows, observation_columns(graph)), threads};
  py::array_t<double> out({n_results, pass.X.rows});
  double* data = out.mutable_data();
  without_gil([&] { return method(pass, data); });
  return out;
}

py::array_t<double> observe(const Graph& graph, const Packed<double>& weights,
                            const Strided<double>& rows, int threads) {
  return run(graph, weights, rows, threads, Index(graph.outputs().size()),
             [](const Pass<double>& pass, double* out) { return pass.predict(out); });
}

py::array_t<double> observed_jacobian(const Graph& graph, const Packed<double>& weights,
                                      const Strided<double>& rows, int threads) {
  return run(graph, weights, rows, threads, graph.n_weights() - graph.n_frozen_weights(),
             [](const Pass<double>& pass, double* out) {
               return pass.jacobian(nullptr, nullptr, out, pass.X.rows);
             });
}

}  // namespace

void bind_observations(py::module_& module) {
  module.def("observe", observe);
  module.def("observed_jacobian", observed_jacobian);
}

}  // namespace ogive::python
