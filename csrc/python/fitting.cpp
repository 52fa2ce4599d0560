// Levenberg-Marquardt, the evidence loop, the Laplace step and greedy search.
#include "../fit/evidence.hpp"
#include "../fit/marquardt.hpp"
#include "../fit/noise.hpp"
#include "../members/term_search.hpp"
#include "arrays.hpp"

namespace ogive::python {

namespace {

using Doubles = Packed<double>;

Groups groups_of(const Packed<std::int32_t>& labels, Index n, double variance) {
  const std::int32_t* given = data_of(labels, {n}, "groups");
  Groups groups{{given, given + n}, variance};
  for (std::int32_t label : groups.labels)
    require(label >= 0 && label < 1 << 26, "a group's number is out of range");
  return groups;
}

// A Problem, and the Python objects that it points into. The scales may be those of only the last
// weights, and then the others are known. A prior or a posterior leaves those out too.
struct HeldProblem {
  HeldProblem(const Graph& graph, Strided<double> rows, Doubles targets, const Doubles& precisions,
              const Doubles& scales, double ridge, std::optional<Index> curvature_rows, int threads,
              py::object callback, const std::optional<Packed<std::int32_t>>& groups,
              double group_variance)
      : X(std::move(rows)),
        y(std::move(targets)),
        should_stop(std::move(callback)),
        problem{graph, inputs_or_observations(X, graph), y.data(), {}, {}, ridge} {
    const Index n = problem.X.rows;
    require_shape(y, {n}, "y");
    problem.precisions = vector_of(precisions, n, "precisions");
    n_known = graph.n_weights() - scales.size();
    require(n_known >= 0, "there are more scales than weights");
    problem.scales = vector_of(scales, scales.size(), "scales");
    problem.scales.insert(problem.scales.begin(), n_known, 0);
    problem.curvature_rows = std::min(curvature_rows.value_or(n), n);
    require(problem.curvature_rows > 0, "there are no rows");
    problem.threads = threads;
    if (groups) problem.groups = groups_of(*groups, n, group_variance);
  }

  Vector weights(const Doubles& array) const {
    return vector_of(array, problem.graph.n_weights(), "weights");
  }

  // A copy for one call, so that several threads may use one HeldProblem.
  Problem watched() const {
    Problem copy = problem;
    copy.should_stop = watcher(should_stop);
    return copy;
  }

  Strided<double> X;
  Doubles y;
  py::object should_stop;
  Problem problem;
  Index n_known;
};

py::dict run_minimise(const HeldProblem& held, const Doubles& start, Index max_steps,
                      double tolerance) {
  const Problem problem = held.watched();
  const Vector weights = held.weights(start);
  const Solution out =
      without_gil([&] { return minimise(problem, weights, max_steps, tolerance); });
  return py::dict("x"_a = array_of(out.weights), "fun"_a = out.cost,
                  "jac"_a = array_of(out.gradient), "nit"_a = out.n_steps,
                  "nfev"_a = out.n_evaluations, "status"_a = int(out.outcome),
                  "success"_a = converged(out.outcome));
}

py::dict run_evidence(const HeldProblem& held, const Likelihood& likelihood, const Doubles& start,
                      const Doubles& base, const Packed<std::int32_t>& groups,
                      const Doubles& strengths, Index rounds, Index warm_up, Index steps,
                      double noise, double damping, double count,
                      const std::array<double, 3>& pure_error, double tolerance,
                      double rows_per_weight, Index leverage_rows, bool learns_noise,
                      bool varying_noise, bool settled, double least_gain, double bar,
                      const std::optional<Doubles>& offsets, const std::optional<Doubles>& signs,
                      const py::object& descend) {
  Problem problem = held.watched();
  const Vector weights = held.weights(start);
  const Index p = Index(weights.size()) - held.n_known;
  const std::int32_t* given = data_of(groups, {-1, p}, "groups");
  const std::vector<std::int32_t> labels(given, given + groups.size());
  const Index n_groups =
      labels.empty() ? 0 : Index(*std::max_element(labels.begin(), labels.end())) + 1;
  require(n_groups >= 0 && n_groups <= Index(1) << 24, "a group's number is out of range");
  require(rounds >= 0 && leverage_rows >= 0, "a count must not be negative");
  const Index levels = groups.shape(0);
  const Hyperprior hyperprior{data_of(base, {p}, "base"),
                              labels.data(),
                              data_of(strengths, {levels, p}, "strengths"),
                              p,
                              levels,
                              n_groups};
  EvidenceOptions options{rounds,
                          warm_up,
                          steps,
                          least_gain,
                          noise,
                          damping,
                          count,
                          {pure_error[0], pure_error[1], pure_error[2]},
                          bar,
                          tolerance,
                          rows_per_weight,
                          leverage_rows,
                          learns_noise,
                          varying_noise,
                          settled,
                          nullptr,
                          {}};
  if (offsets) options.offsets = data_of(*offsets, {problem.X.rows}, "offsets");
  if (signs) {
    problem.signs = vector_of(*signs, p, "signs");
    problem.signs.insert(problem.signs.begin(), held.n_known, 0);
  }
  if (!descend.is_none()) {
    options.descend = [&](const Problem& now, const Vector& from) {
      return with_gil([&] {
        return held.weights(Doubles(descend(array_of(from), py::array_t<double>(now.X.rows, now.y),
                                            array_of(now.precisions), array_of(now.scales))));
      });
    };
  }
  const EvidenceFit fit = without_gil([&] {
    return fit_by_evidence(std::move(problem), likelihood, weights, hyperprior, options);
  });
  const auto last = [&](const Vector& values) {
    return array_of({values.end() - std::min(p, Index(values.size())), values.end()});
  };
  return py::dict("weights"_a = last(fit.weights), "scales"_a = last(fit.scales),
                  "precisions"_a = array_of(fit.precisions), "gamma"_a = last(fit.gamma),
                  "n_determined"_a = fit.n_determined, "n_variances"_a = fit.n_variances,
                  "unevenness"_a = fit.unevenness, "fitted"_a = array_of(fit.fitted),
                  "leverages"_a = array_of(fit.leverages), "noise"_a = fit.noise,
                  "evidence"_a = fit.evidence);
}

py::array_t<double> run_laplace(const HeldProblem& held, const Doubles& at,
                                const Doubles& normals) {
  const Problem problem = held.watched();
  const Vector weights = held.weights(at);
  const Index p = Index(weights.size()) - held.n_known;
  const double* given = data_of(normals, {-1, p}, "normals");
  const Index count = normals.shape(0);
  py::array_t<double> deviations({count, p}, given);
  double* out = deviations.mutable_data();
  if (!without_gil([&] { return laplace(problem, weights, out, count, p); })) {
    PyErr_SetString(PyExc_FloatingPointError, "the posterior is singular");
    throw py::error_already_set();
  }
  return deviations;
}

py::tuple run_whiten(const Doubles& scaled, const Doubles& roots,
                     const Packed<std::int32_t>& labels, double variance) {
  Vector values = vector_of(scaled, scaled.size(), "scaled");
  const Index n = Index(values.size());
  const Groups groups = groups_of(labels, n, variance);
  Whitener whitener(groups, data_of(roots, {n}, "roots"), n);
  whitener.apply(values.data());
  return py::make_tuple(array_of(values), whitener.log_determinant());
}

py::tuple run_noise_shape(const Doubles& fitted, const Doubles& squares, double count) {
  const Vector levels = vector_of(fitted, fitted.size(), "fitted");
  const Index n = Index(levels.size());
  py::array_t<double> shape(n);
  const double price =
      noise_shape(levels.data(), data_of(squares, {n}, "squares"), n, count, shape.mutable_data());
  return py::make_tuple(shape, price);
}

py::tuple run_search(const Doubles& starts, const Doubles& inputs, const Doubles& multiplier,
                     const Doubles& residual, const Doubles& spanned, const std::string& name,
                     double shape, double floor, std::pair<double, double> lengths,
                     const std::vector<std::pair<Index, Index>>& schedule, int threads) {
  require_shape(inputs, {-1, -1}, "inputs");
  const Index d = inputs.shape(0), n = inputs.shape(1);
  require_shape(starts, {-1, d + 1}, "starts");
  require_shape(spanned, {-1, n}, "spanned");
  const Activation activation = activation_named(name);
  require(has_plain_slope(activation), "the search cannot use this activation");
  require(shape >= 0 && shape <= 64, "shape is out of range");
  const TermSearch search{n,
                          d,
                          spanned.shape(0),
                          inputs.data(),
                          data_of(multiplier, {n}, "multiplier"),
                          data_of(residual, {n}, "residual"),
                          spanned.data(),
                          activation,
                          shape,
                          floor,
                          lengths.first,
                          lengths.second};
  std::vector<Heat> heats;
  for (const auto& [n_kept, n_steps] : schedule) {
    require(n_kept > 0 && n_steps >= 0, "a heat needs candidates and steps");
    heats.push_back({n_kept, n_steps});
  }
  const Index count = starts.shape(0);
  py::array_t<double> thetas({count, d + 1}, starts.data()), gains(count);
  double *to_thetas = thetas.mutable_data(), *to_gains = gains.mutable_data();
  without_gil([&] { search_terms(search, heats, count, to_thetas, to_gains, threads); });
  return py::make_tuple(thetas, gains);
}

}  // namespace

void bind_fitting(py::module_& module) {
  py::class_<HeldProblem>(module, "Problem")
      .def(py::init<const Graph&, Strided<double>, Doubles, const Doubles&, const Doubles&, double,
                    std::optional<Index>, int, py::object,
                    const std::optional<Packed<std::int32_t>>&, double>(),
           py::keep_alive<1, 2>(), "graph"_a, "X"_a, "y"_a, "precisions"_a, "scales"_a,
           "ridge"_a = 1.0, "curvature_rows"_a = py::none(), "threads"_a = 1,
           "should_stop"_a = py::none(), "groups"_a = py::none(), "group_variance"_a = 0.0)
      .def("minimise", run_minimise, "start"_a, "max_steps"_a, "tolerance"_a)
      .def("fit_by_evidence", run_evidence, "likelihood"_a, "start"_a, "base"_a, "groups"_a,
           "strengths"_a, "rounds"_a, "warm_up"_a, "steps"_a, "noise"_a, "damping"_a, "count"_a,
           "pure_error"_a = std::array<double, 3>{}, "tolerance"_a = 0.0, "rows_per_weight"_a = 1.0,
           "leverage_rows"_a = 0, "learns_noise"_a = true, "varying_noise"_a = true,
           "settled"_a = false, "least_gain"_a = 0.0, "bar"_a = EvidenceOptions{}.bar,
           "offsets"_a = py::none(), "signs"_a = py::none(), "descend"_a = py::none())
      .def("laplace", run_laplace, "weights"_a, "normals"_a);
  module.def("whiten", run_whiten);
  module.def("noise_shape", run_noise_shape);
  module.def("search_terms", run_search);
}

}  // namespace ogive::python
