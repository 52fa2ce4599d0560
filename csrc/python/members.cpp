// Building and searching for single kinds of member. A graph goes to Python as its list of layers.
#include "../members/factor_screen.hpp"
#include "../members/inducing_points.hpp"
#include "../members/kernel_search.hpp"
#include "../members/polynomial.hpp"
#include "../members/shallow_network.hpp"
#include "arrays.hpp"

namespace ogive::python {

namespace {

using Doubles = Packed<double>;
using Labels = Packed<std::int32_t>;

constexpr Index kMostLabel = 1 << 20, kMostWeights = 1 << 26, kMostDegree = 60;

Values labels_of(const Labels& array, Index size, Index end, const char* name) {
  const std::int32_t* data = data_of(array, {size}, name);
  const auto is_valid = [&](std::int32_t label) { return label >= 0 && label < end; };
  if (!std::all_of(data, data + array.size(), is_valid)) {
    throw py::value_error(std::string(name) + " has a label that is out of range");
  }
  return {data, data + array.size()};
}

void require_counts(std::initializer_list<Index> counts, Index least, Index most) {
  require(std::min(counts) >= least && std::max(counts) <= most, "a count is out of range");
}

View<double> matrix_of(const Strided<double>& array, Index columns = -1) {
  const View<double> view = view_of(array, columns);
  require(view.rows > 0 && view.columns > 0, "a matrix is empty");
  return view;
}

Activation kernel_named(const std::string& name) {
  const Activation kernel = activation_named(name);
  require(kernel == Activation::exp || kernel == Activation::matern, "unknown kernel");
  return kernel;
}

py::list layers_of(const GraphDraft& graph) {
  const py::list names = py::module_::import("ogive._core").attr("ACTIVATIONS");
  py::list layers;
  for (const auto& [activation, sources, width, shape] : graph.layers) {
    layers.append(py::make_tuple(names[int(activation)], sources, width, shape));
  }
  return layers;
}

py::array_t<double> copy_of(const Dense& A) {
  constexpr Index size = sizeof(double);
  return py::array_t<double>({A.rows, A.columns}, {size * A.stride, size}, A.data);
}

py::tuple run_build_network(const Labels& columns, const Labels& kinds,
                            const Doubles& kind_variances, int additive, int hidden,
                            const std::string& activation, Index n_neurons, Index n_indices,
                            Index n_factors, Index n_second_layer, Index n_units, Index unit_width,
                            const std::string& link, const std::array<double, kLevels>& sharing,
                            double variance, double additive_variance) {
  const Index n = columns.size(), n_kinds = kind_variances.size();
  const FeatureList features{labels_of(columns, n, kMostLabel, "columns"),
                             labels_of(kinds, n, n_kinds, "kinds"),
                             vector_of(kind_variances, n_kinds, "kind_variances")};
  require_counts(
      {n_neurons, n_indices, n_factors - 1, n_second_layer, n_units, unit_width, n_kinds}, 0, 1000);
  const Index widest = std::max({n_neurons * n_factors, n_indices, n_units * unit_width, Index(1)});
  require_counts({widest * (n * n_kinds + n_indices)}, 0, kMostWeights);
  require(link == "output" || link == "neurons" || link == "none", "unknown link");
  const ShallowNetwork network{additive,
                               hidden,
                               activation_named(activation),
                               n_neurons,
                               n_indices,
                               n_factors,
                               n_second_layer,
                               n_units,
                               std::max<Index>(unit_width, 1),
                               link == "output"    ? Link::output
                               : link == "neurons" ? Link::neurons
                                                   : Link::none,
                               sharing,
                               variance,
                               additive_variance};
  const NetworkDraft draft = build_network(network, features);

  const Index p = Index(draft.weights.size()), levels = kLevels;
  py::array_t<double> variances(p), start_sizes(p), strengths({levels, p});
  py::array_t<std::int32_t> groups({levels, p});
  double *to_variances = variances.mutable_data(), *to_sizes = start_sizes.mutable_data();
  double* to_strengths = strengths.mutable_data();
  std::int32_t* to_groups = groups.mutable_data();
  for (Index w = 0; w < p; ++w) {
    to_variances[w] = draft.weights[w].variance;
    to_sizes[w] = draft.weights[w].start_size;
    for (int level = 0; level < kLevels; ++level) {
      to_groups[level * p + w] = draft.weights[w].groups[level];
      to_strengths[level * p + w] = draft.weights[w].strengths[level];
    }
  }
  return py::make_tuple(layers_of(draft.graph), draft.graph.n_values - 1, start_sizes, variances,
                        groups, strengths);
}

// Each input's orthonormal polynomials.
struct BoundPolynomials {
  BoundPolynomials(const Doubles& inputs, Index degree) {
    const View<double> view = matrix_of(inputs);
    require_counts({degree}, 0, kMostDegree);
    without_gil([&] {
      for (Index j = 0; j < view.rows; ++j) {
        bases.emplace_back(view.data + j * view.columns, view.columns, degree);
      }
    });
  }

  void require_few_terms(Index degree) const {
    require_counts({degree}, 0, kMostDegree);
    double count = 1;
    for (Index k = 1; k <= degree; ++k) count *= double(Index(bases.size()) + k) / double(k);
    require(count * double(bases.size()) <= kMostWeights, "there are too many terms");
  }

  // The terms as terms by inputs, then their layers, those layers' weights and last value.
  py::tuple described(const std::vector<Term>& terms) const {
    py::array_t<Index> degrees({terms.size(), bases.size()});
    Index* out = degrees.mutable_data();
    for (const Term& term : terms) out = std::copy(term.begin(), term.end(), out);
    const auto [graph, weights] = term_layers(bases, terms);
    return py::make_tuple(degrees, layers_of(graph), array_of(weights), graph.n_values - 1);
  }

  py::tuple up_to(Index degree) const {
    require_few_terms(degree);
    return described(all_terms(bases, degree));
  }

  py::tuple select(const Doubles& y, const Doubles& weights, Index first_degree, Index most_pool,
                   Index most_terms, double price, Index patience, double least_noise) const {
    const Index n = Index(bases[0].values[0].size());
    const double *targets = data_of(y, {n}, "y"), *own = data_of(weights, {n}, "weights");
    require_few_terms(first_degree);
    require_counts({most_pool, most_terms, patience}, 1, kMostLabel);
    const SelectionOptions options{first_degree, most_pool, most_terms,
                                   price,        patience,  least_noise};
    const Selection found = without_gil([&] { return select_terms(bases, targets, own, options); });
    return py::make_tuple(described(found.terms), found.noise);
  }

  Bases bases;
};

// A KernelProblem, and the Python objects that it points into.
struct BoundKernelProblem {
  BoundKernelProblem(const std::string& kernel, Index n_scales, Strided<double> inputs,
                     Strided<double> features, const Labels& sets, const Labels& kinds, Doubles y,
                     const Doubles& weights, const std::optional<Labels>& groups,
                     double group_ratio)
      : arrays{inputs, features, y},
        kinds(labels_of(kinds, -1, kMostLabel, "kinds")),
        sets(labels_of(sets, -1, kinds.size(), "sets")) {
    const View<double> X = matrix_of(inputs);
    const Index n = X.columns;
    require_counts({n_scales}, 1, 16);
    require_shape(features, {sets.size(), n}, "features");
    this->weights = vector_of(weights, n, "weights");
    problem = {{n_scales, X.rows, kinds.size()},
               kernel_named(kernel),
               X,
               view_of(features, n),
               this->sets.data(),
               data_of(y, {n}, "y"),
               {groups ? labels_of(*groups, n, kMostWeights, "groups") : Values{}, group_ratio}};
  }

  // The cost on all rows, its gradient, the average information and the leave-one-out residuals.
  py::tuple evidence(const Doubles& at) const {
    const Index n = problem.inputs.columns, p = problem.at.size();
    const Vector theta = vector_of(at, p, "theta");
    KernelEvidence::Scratch scratch;
    KernelEvidence evidence(problem, 0, n, scratch);
    const double cost = evidence.cost(theta, weights.data());
    Buffer memory;
    const Dense roots = memory.zeros(n, p);
    Vector gradient(p), left_out(n);
    if (std::isfinite(cost)) evidence.derivatives(theta, gradient.data(), roots, left_out.data());
    return py::make_tuple(cost, array_of(gradient), copy_of(roots), array_of(left_out));
  }

  py::tuple search(const Doubles& start, double tie, double hold, double warp, double additive,
                   const std::array<double, 3>& pure_error, Index block_rows, Index n_blocks,
                   Index max_steps, double tolerance, bool varying_noise,
                   const py::object& should_stop) const {
    require_counts({block_rows, n_blocks}, 1, kMostWeights);
    const Vector theta = vector_of(start, problem.at.size(), "start");
    const KernelPrior prior{tie,      hold,  warp,
                            additive, kinds, {pure_error[0], pure_error[1], pure_error[2]}};
    const KernelSearchOptions options{block_rows, n_blocks,      max_steps,
                                      tolerance,  varying_noise, watcher(should_stop)};
    const KernelChoice choice =
        without_gil([&] { return search_kernel(problem, weights.data(), theta, prior, options); });
    return py::make_tuple(array_of(choice.theta), choice.varying_noise);
  }

  std::array<py::object, 3> arrays;
  Values kinds, sets;
  Vector weights;
  KernelProblem problem;
};

py::tuple run_inducing_points(const std::string& name, const Strided<double>& given, Index count,
                              std::uint64_t seed, double tolerance) {
  const Activation kernel = kernel_named(name);
  const View<double> rows = matrix_of(given);
  const Index d = rows.columns;
  require_counts({count}, 1, 20'000);
  Vector drawn;
  const Span span = without_gil([&] {
    drawn = draw_inducing_points(rows, count, seed);
    return spanning_points(kernel, {drawn.data(), Index(drawn.size()) / d, d, d, 1}, tolerance);
  });
  py::array_t<double> points({Index(span.kept.size()), d});
  double* out = points.mutable_data();
  for (Index k : span.kept) out = std::copy_n(&drawn[k * d], d, out);
  return py::make_tuple(points, copy_of(span.whitener));
}

void run_whitened_covariances(const std::string& name, const Strided<double>& given,
                              const Strided<double>& whitener, const Strided<double>& at,
                              py::array_t<double, py::array::c_style> result, int threads) {
  const Activation kernel = kernel_named(name);
  const View<double> points = matrix_of(given), rows = matrix_of(at, points.columns);
  require_shape(whitener, {points.rows, points.rows}, "whitener");
  require_shape(result, {points.rows, rows.rows}, "out");
  const View<double> map = matrix_of(whitener);
  double* out = result.mutable_data();
  without_gil([&] { whitened_covariances(kernel, points, map, rows, out, threads); });
}

// The feature that is read, the activation, its shape, the floor's share, and the thetas.
using GridTuple = std::tuple<Index, std::string, double, double, Doubles>;

py::tuple run_screen_factors(const Doubles& features, const std::vector<GridTuple>& grids,
                             const Doubles& multipliers, const Packed<bool>& wanted,
                             const Doubles& residual, const Doubles& spanned, int threads) {
  const View<double> X = matrix_of(features);
  const Index n = X.columns, count = matrix_of(multipliers, n).rows, n_grids = Index(grids.size());
  require_shape(spanned, {-1, n}, "spanned");
  FactorScreen screen{n,
                      count,
                      spanned.shape(0),
                      multipliers.data(),
                      data_of(residual, {n}, "residual"),
                      spanned.data(),
                      {},
                      data_of(wanted, {count, n_grids}, "wanted")};
  for (const auto& [read, name, shape, floor_share, thetas] : grids) {
    const Activation activation = activation_named(name);
    require(has_plain_slope(activation), "the search cannot use this activation");
    require(shape >= 0 && shape <= 64, "shape is out of range");
    require_counts({read}, 0, X.rows - 1);
    const double* data = data_of(thetas, {-1, 2}, "thetas");
    screen.grids.push_back(
        {X.data + read * n, activation, shape, floor_share, {data, data + thetas.size()}});
  }
  py::array_t<Index> best({count, n_grids});
  py::array_t<double> gains({count, n_grids});
  Index* to_best = best.mutable_data();
  double* to_gains = gains.mutable_data();
  without_gil([&] { screen_factors(screen, to_best, to_gains, threads); });
  return py::make_tuple(best, gains);
}

}  // namespace

void bind_members(py::module_& module) {
  module.def("build_network", run_build_network, "columns"_a, "kinds"_a, "kind_variances"_a,
             "additive"_a, "hidden"_a, "activation"_a, "n_neurons"_a, "n_indices"_a, "n_factors"_a,
             "n_second_layer"_a, "n_units"_a, "unit_width"_a, "link"_a, "sharing"_a, "variance"_a,
             "additive_variance"_a);
  py::class_<BoundPolynomials>(module, "Polynomials")
      .def(py::init<const Doubles&, Index>())
      .def("up_to", &BoundPolynomials::up_to)
      .def("select", &BoundPolynomials::select, "y"_a, "weights"_a, "first_degree"_a, "most_pool"_a,
           "most_terms"_a, "price"_a, "patience"_a, "least_noise"_a);
  py::class_<BoundKernelProblem>(module, "KernelProblem")
      .def(py::init<const std::string&, Index, Strided<double>, Strided<double>, const Labels&,
                    const Labels&, Doubles, const Doubles&, const std::optional<Labels>&, double>(),
           "kernel"_a, "n_scales"_a, "inputs"_a, "features"_a, "sets"_a, "kinds"_a, "y"_a,
           "weights"_a, "groups"_a = py::none(), "group_ratio"_a = 0.0)
      .def("evidence", &BoundKernelProblem::evidence)
      .def("search", &BoundKernelProblem::search, "start"_a, "tie"_a, "hold"_a, "warp"_a,
           "additive"_a, "pure_error"_a, "block_rows"_a, "n_blocks"_a, "max_steps"_a, "tolerance"_a,
           "varying_noise"_a, "should_stop"_a = py::none());
  module.def("screen_factors", run_screen_factors);
  module.def("inducing_points", run_inducing_points);
  module.def("whitened_covariances", run_whitened_covariances, "kernel"_a, "points"_a, "whitener"_a,
             "rows"_a, "out"_a.noconvert(), "threads"_a);
}

}  // namespace ogive::python
