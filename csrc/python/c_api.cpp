// The function table of ogive.h. No exception leaves it.
#include <cmath>

#include "../fit/marquardt.hpp"
#include "../network/block_jacobian.hpp"
#include "../network/model.hpp"
#include "arrays.hpp"
#include "ogive.h"

struct ogive_network {
  std::shared_ptr<const ogive::Graph> graph;
  ogive::BlockJacobian blocks;
};

struct ogive_model : ogive::Model {};

namespace ogive::python {

namespace {

template <class Body>
ogive_status guarded(bool arguments_hold, const Body& body) noexcept {
  if (!arguments_hold) return OGIVE_BAD_ARGUMENT;
  try {
    return body() ? OGIVE_OK : OGIVE_NOT_FINITE;
  } catch (const std::bad_alloc&) {
    return OGIVE_NO_MEMORY;
  } catch (const py::error_already_set&) {
    return OGIVE_BAD_ARGUMENT;
  } catch (...) {
    return OGIVE_INTERNAL_ERROR;
  }
}

bool all_finite(const double* x, Index n) {
  return std::all_of(x, x + n, [](double value) { return std::isfinite(value); });
}

View<double> rows_of(const Graph& graph, const double* X, Index n_rows) {
  return {X, n_rows, graph.n_inputs(), graph.n_inputs(), 1};
}

template <class Body>
ogive_status with_pass(const ogive_network* network, const double* weights, const double* X,
                       Index n_rows, int threads, bool others_hold, const Body& body) {
  return guarded(network && weights && X && n_rows > 0 && others_hold, [&] {
    const Graph& graph = *network->graph;
    return body(Pass<double>{graph, weights, rows_of(graph, X, n_rows), threads});
  });
}

const char* status_message(ogive_status status) {
  constexpr const char* messages[] = {"success",
                                      "an argument is null, out of range or of the wrong type",
                                      "a value is not finite", "out of memory", "internal error"};
  return messages[std::min(unsigned(status), unsigned(OGIVE_INTERNAL_ERROR))];
}

py::object handle_parts(const char* kind, void* object) {
  return py::module_::import("ogive._io.c_handles")
      .attr(kind)(py::handle(static_cast<PyObject*>(object)));
}

ogive_status network_open(void* object, ogive_network** network) {
  return guarded(object && network, [&] {
    const auto graph = handle_parts("network", object).cast<std::shared_ptr<Graph>>();
    *network = new ogive_network{graph, BlockJacobian(*graph, unit_block_sizes(*graph))};
    return true;
  });
}

ogive_status network_predict(const ogive_network* network, const double* weights, const double* X,
                             Index n_rows, int threads, double* out) {
  return with_pass(network, weights, X, n_rows, threads, out,
                   [&](const Pass<double>& pass) { return pass.predict(out); });
}

ogive_status network_loss_and_gradient(const ogive_network* network, const double* weights,
                                       const double* X, const double* y, Index n_rows, int threads,
                                       double* loss, double* gradient) {
  return with_pass(network, weights, X, n_rows, threads, y && loss && gradient,
                   [&](const Pass<double>& pass) {
                     const bool finite = pass.loss_and_gradient(y, nullptr, *loss, gradient);
                     *loss /= double(n_rows);
                     for (Index w = 0; w < pass.graph.n_weights(); ++w)
                       gradient[w] /= double(n_rows);
                     return finite && std::isfinite(*loss);
                   });
}

ogive_status network_jacobian_times(const ogive_network* network, const double* weights,
                                    const double* X, const double* v, Index n_rows, int threads,
                                    double* out) {
  return with_pass(network, weights, X, n_rows, threads, v && out,
                   [&](const Pass<double>& pass) { return pass.jacobian_times(v, 1, out); });
}

ogive_status network_transposed_times(const ogive_network* network, const double* weights,
                                      const double* X, const double* u, Index n_rows, int threads,
                                      double* out) {
  return with_pass(network, weights, X, n_rows, threads, u && out,
                   [&](const Pass<double>& pass) { return pass.transposed_times(u, out); });
}

ogive_status network_block_jacobian(const ogive_network* network, const double* weights,
                                    const double* X, Index n_rows, int threads, double* out) {
  return with_pass(network, weights, X, n_rows, threads, out, [&](const Pass<double>& pass) {
    return network->blocks.blocks<double>(pass, nullptr, out, n_rows);
  });
}

ogive_status network_gauss_newton_blocks(const ogive_network* network, const double* weights,
                                         const double* X, const double* row_weights, Index n_rows,
                                         int threads, double* out) {
  const bool given =
      out && (!row_weights || n_rows < 1 ||
              std::none_of(row_weights, row_weights + n_rows, [](double w) { return w < 0; }));
  return with_pass(network, weights, X, n_rows, threads, given, [&](const Pass<double>& pass) {
    return (!row_weights || all_finite(row_weights, n_rows)) &&
           network->blocks.gauss_newton(pass, row_weights, out);
  });
}

ogive_status network_fit(const ogive_network* network, double* weights, const double* X,
                         const double* y, Index n_rows, int threads,
                         const ogive_fit_options* options, ogive_fit_summary* summary) {
  const bool given =
      y && options && options->ridge >= 0 && options->tolerance >= 0 && options->max_steps > 0;
  return with_pass(network, weights, X, n_rows, threads, given, [&](const Pass<double>& pass) {
    const Index p = pass.graph.n_weights();
    if (!all_finite(X, n_rows * pass.X.columns)) return false;
    Problem problem{pass.graph,     pass.X,        y, Vector(n_rows, 1 / double(n_rows)),
                    Vector(p, 1.0), options->ridge};
    problem.threads = threads;
    const Solution found =
        minimise(problem, {weights, weights + p}, options->max_steps, options->tolerance);
    std::copy(found.weights.begin(), found.weights.end(), weights);
    if (summary) *summary = {found.cost, found.n_steps, converged(found.outcome)};
    return found.outcome != Outcome::not_finite;
  });
}

std::optional<Readout> readout_of(const py::object& parts) {
  if (parts.is_none()) return std::nullopt;
  const auto [weights, first, n_outputs, link, shift, low, high] =
      parts.cast<std::tuple<Packed<double>, Index, Index, int, double, double, double>>();
  return Readout{vector_of(weights, weights.size(), "weights"),
                 first,
                 n_outputs,
                 Link(link),
                 shift,
                 low,
                 high};
}

ogive_status model_open(void* object, ogive_model** model) {
  return guarded(object && model, [&] {
    const py::tuple parts = handle_parts("model", object);
    const auto targets = parts[0].cast<std::vector<std::shared_ptr<Predictor>>>();
    *model = new ogive_model{{{targets.begin(), targets.end()}, readout_of(parts[1])}};
    return true;
  });
}

ogive_status model_outputs(const ogive_model* model, Index first, Index count, bool gradient,
                           const double* X, Index n_rows, int threads, double* out) {
  const bool has_outputs = model && first >= 0 && first <= model->n_outputs() - count;
  return guarded(has_outputs && X && n_rows > 0 && out, [&] {
    const Index d = model->n_inputs();
    model->evaluate({X, n_rows, d, d, 1}, first, count, gradient, threads, out);
    return std::none_of(X, X + n_rows * d, [](double x) { return std::isinf(x); });
  });
}

template <bool kGradient>
ogive_status model_one(const ogive_model* model, Index target, const double* X, Index n_rows,
                       int threads, double* out) {
  return model_outputs(model, target, 1, kGradient, X, n_rows, threads, out);
}

template <bool kGradient>
ogive_status model_all(const ogive_model* model, const double* X, Index n_rows, int threads,
                       double* out) {
  return model_outputs(model, 0, model ? model->n_outputs() : 0, kGradient, X, n_rows, threads,
                       out);
}

const ogive_api kTable = {
    OGIVE_API_VERSION,
    status_message,
    network_open,
    [](ogive_network* network) { delete network; },
    [](const ogive_network* network) { return network ? network->graph->n_inputs() : 0; },
    [](const ogive_network* network) { return network ? network->graph->n_weights() : 0; },
    network_predict,
    network_loss_and_gradient,
    network_jacobian_times,
    network_transposed_times,
    network_fit,
    model_open,
    [](ogive_model* model) { delete model; },
    [](const ogive_model* model) { return model ? model->n_inputs() : 0; },
    [](const ogive_model* model) { return model ? model->n_outputs() : 0; },
    model_one<false>,
    model_one<true>,
    [](const ogive_network* network) {
      return network ? Index(network->blocks.sizes().size()) : 0;
    },
    [](const ogive_network* network) { return network ? network->blocks.sizes().data() : nullptr; },
    network_block_jacobian,
    network_gauss_newton_blocks,
    model_all<false>,
    model_all<true>,
};

}  // namespace

void bind_c_api(py::module_& module) {
  module.attr("_C_API") = py::capsule(&kTable, OGIVE_API_CAPSULE);
}

}  // namespace ogive::python
