// Graph and its passes. A pass computes in the precision of the weights, and returns its result
// and whether X and the weights were finite.
#include <array>
#include <cmath>

#include "../network/predictor.hpp"
#include "arrays.hpp"

namespace ogive::python {

// In the order of the enum.
constexpr std::array kActivationNames = {
    "identity",   "logistic",   "tanh",    "sine",  "exp",     "softplus", "asinh",
    "matern",     "log",        "box_cox", "hinge", "power",   "limit",    "fill",
    "is_missing", "missing_if", "match",   "sum",   "product", "lookup",   "tree"};
static_assert(kActivationNames.size() == std::size_t(Activation::count));

Activation activation_named(const std::string& name) {
  const auto found = std::find(kActivationNames.begin(), kActivationNames.end(), name);
  if (found == kActivationNames.end()) throw py::value_error("unknown activation '" + name + "'");
  return Activation(found - kActivationNames.begin());
}

namespace {

using Result = std::pair<py::object, bool>;
using Indices = std::vector<std::int32_t>;
using LayerTuple = std::tuple<std::string, Indices, std::int32_t, double>;

std::shared_ptr<Graph> make_graph(Index n_inputs, const std::vector<LayerTuple>& layers,
                                  Indices outputs, Index n_frozen) {
  std::vector<LayerSpec> specs;
  Indices all_sources;
  for (const auto& [activation, sources, width, shape] : layers) {
    specs.push_back({activation_named(activation), width, Index(sources.size()), shape});
    all_sources.insert(all_sources.end(), sources.begin(), sources.end());
  }
  return std::make_shared<Graph>(n_inputs, specs, std::move(all_sources), std::move(outputs),
                                 n_frozen);
}

// Converts the arguments that all passes share, and calls body(pass).
template <class T, class Body>
Result with_pass_as(const Graph& graph, const py::array& weights, const py::array& X, int threads,
                    const Body& body) {
  const Packed<T> w(weights);
  const Strided<T> rows(X);
  const T* data = data_of(w, {graph.n_weights()}, "weights");
  auto [result, finite] = body(Pass<T>{graph, data, view_of(rows, graph.n_inputs()), threads});
  const auto is_finite = [](T weight) { return std::isfinite(weight); };
  return {std::move(result), finite && std::all_of(data, data + graph.n_weights(), is_finite)};
}

template <class... Extra, class Body>
auto pass_method(Body body) {
  return [body](const Graph& graph, const py::array& weights, const py::array& X, int threads,
                Extra... extra) {
    const auto call = [&](const auto& pass) { return body(pass, extra...); };
    return weights.dtype().is(py::dtype::of<float>())
               ? with_pass_as<float>(graph, weights, X, threads, call)
               : with_pass_as<double>(graph, weights, X, threads, call);
  };
}

// Allocates the result and runs fill(its data) without the GIL.
template <class T, class Fill>
Result filled(std::vector<Index> shape, const Fill& fill) {
  py::array_t<T> out(std::move(shape));
  T* data = out.mutable_data();
  const bool finite = without_gil([&] { return fill(data); });
  return {std::move(out), finite};
}

template <class T>
Result predict(const Pass<T>& pass) {
  const Index n_outputs = Index(pass.graph.outputs().size());
  return filled<T>({n_outputs, pass.X.rows}, [&](T* out) { return pass.predict(out); });
}

// Both are means over the rows.
template <class T>
Result loss_and_gradient(const Pass<T>& pass, const Packed<T>& y,
                         const std::optional<Packed<T>>& precisions) {
  const T* targets = data_of(y, {pass.X.rows}, "y");
  const T* factors = precisions ? data_of(*precisions, {pass.X.rows}, "sample_weight") : nullptr;
  double loss = 0;
  const Result result = filled<T>({pass.graph.n_weights()}, [&](T* out) {
    const bool finite = pass.loss_and_gradient(targets, factors, loss, out);
    const T share = T(1 / double(pass.X.rows));
    std::for_each(out, out + pass.graph.n_weights(), [=](T& slope) { slope *= share; });
    return finite;
  });
  return {py::make_tuple(loss / double(pass.X.rows), result.first), result.second};
}

template <class T>
Result jacobian(const Pass<T>& pass) {
  const Index n = pass.X.rows, p = pass.graph.n_weights() - pass.graph.n_frozen_weights();
  return filled<T>({p, n}, [&](T* out) { return pass.jacobian(nullptr, nullptr, out, n); });
}

template <class T>
Result jacobian_times(const Pass<T>& pass, const Packed<T>& directions) {
  const T* v = data_of(directions, {-1, pass.graph.n_weights()}, "directions");
  const Index k = directions.shape(0);
  return filled<T>({k, pass.X.rows}, [&](T* out) { return pass.jacobian_times(v, k, out); });
}

template <class T>
Result transposed_times(const Pass<T>& pass, const Packed<T>& vector) {
  const T* u = data_of(vector, {pass.X.rows}, "vector");
  return filled<T>({pass.graph.n_weights()}, [&](T* out) { return pass.transposed_times(u, out); });
}

template <class T>
Result input_gradient(const Pass<T>& pass) {
  return filled<T>({pass.X.rows, pass.X.columns}, [&](T* out) { return pass.input_gradient(out); });
}

template <class T>
Packed<T> as_real(const Pass<T>&, const py::array& array) {
  return Packed<T>(array);
}

}  // namespace

void bind_graph(py::module_& module) {
  using Array = const py::array&;
  const auto with_loss = [](const auto& pass, Array y, const std::optional<py::array>& factors) {
    const auto precisions = factors ? std::optional(as_real(pass, *factors)) : std::nullopt;
    return loss_and_gradient(pass, as_real(pass, y), precisions);
  };
  module.attr("ACTIVATIONS") = kActivationNames;
  py::class_<Graph, std::shared_ptr<Graph>>(module, "Graph")
      .def(py::init(&make_graph), "n_inputs"_a, "layers"_a, "outputs"_a, "n_frozen"_a = 0)
      .def_property_readonly("n_weights", &Graph::n_weights)
      .def("predict", pass_method([](const auto& pass) { return predict(pass); }))
      .def("loss_and_gradient", pass_method<Array, const std::optional<py::array>&>(with_loss))
      .def("jacobian", pass_method([](const auto& pass) { return jacobian(pass); }))
      .def("jacobian_times", pass_method<Array>([](const auto& pass, Array directions) {
             return jacobian_times(pass, as_real(pass, directions));
           }))
      .def("transposed_times", pass_method<Array>([](const auto& pass, Array vector) {
             return transposed_times(pass, as_real(pass, vector));
           }))
      .def("input_gradient", pass_method([](const auto& pass) { return input_gradient(pass); }));

  py::class_<Predictor, std::shared_ptr<Predictor>>(module, "Predictor")
      .def(py::init([](std::shared_ptr<Graph> graph, const Packed<double>& weights) {
        require(graph != nullptr, "graph must not be None");
        return Predictor(graph, data_of(weights, {graph->n_weights()}, "weights"));
      }))
      .def("predict",
           [](const Predictor& self, const Strided<double>& X, int threads) {
             const View<double> rows = view_of(X, self.graph().n_inputs());
             return filled<double>({rows.rows},
                                   [&](double* out) { return self.predict(rows, threads, out); });
           })
      .def("input_gradient", [](const Predictor& self, const Strided<double>& X, int threads) {
        const View<double> rows = view_of(X, self.graph().n_inputs());
        return filled<double>({rows.rows, rows.columns},
                              [&](double* out) { return self.input_gradient(rows, threads, out); });
      });
}

}  // namespace ogive::python
