// Boosted trees.
#include "../members/boosting.hpp"

#include <cmath>

#include "arrays.hpp"

namespace ogive::python {

namespace {

std::unique_ptr<Boosting> make_boosting(const Packed<float>& X, const Packed<float>& y,
                                        const Packed<float>& weights,
                                        const std::vector<std::uint64_t>& seeds, int depth,
                                        Index n_tried, Index least_rows, double ridge,
                                        Index tree_rows, int threads) {
  const float* data = data_of(X, {-1, -1}, "X");
  const Index n = X.shape(0), d = X.shape(1);
  const float *targets = data_of(y, {n}, "y"),
              *bags = data_of(weights, {Index(seeds.size()), n}, "weights");
  require(std::all_of(data, data + n * d, [](float x) { return std::isfinite(x); }),
          "X must be finite");
  require(depth >= 1 && depth <= kMaxTreeDepth, "depth is out of range");
  require(n_tried >= 1 && n_tried <= d, "n_tried must be from 1 to the number of inputs");
  require(n >= 1 && least_rows >= 1 && tree_rows >= 1 && ridge > 0,
          "the rows, least_rows, tree_rows and ridge must be positive");
  return without_gil([&] {
    const TreeOptions options{depth, n_tried, least_rows, ridge};
    return std::make_unique<Boosting>(View<float>{data, n, d, d, 1}, targets, bags, seeds, options,
                                      tree_rows, threads);
  });
}

}  // namespace

void bind_boosting(py::module_& module) {
  module.attr("MAX_TREE_DEPTH") = kMaxTreeDepth;
  py::class_<Boosting>(module, "Boosting")
      .def(py::init(&make_boosting), "X"_a, "y"_a, "weights"_a, "seeds"_a, "depth"_a, "n_tried"_a,
           "least_rows"_a, "ridge"_a, "tree_rows"_a, "threads"_a)
      .def("grow",
           [](Boosting& self, const Packed<double>& rates, int threads) {
             const double* data = data_of(rates, {-1}, "rates");
             const Index n_rates = rates.size();
             py::array_t<float> trees(std::vector<Index>{self.n_bags(), n_rates, self.tree_size()});
             float* out = trees.mutable_data();
             without_gil([&] { self.grow(data, n_rates, threads, out); });
             return trees;
           })
      .def("retarget",
           [](Boosting& self, const Packed<float>& residuals, const Packed<float>& weights) {
             self.retarget(data_of(residuals, {self.n_bags(), self.n_rows()}, "residuals"),
                           data_of(weights, {self.n_bags(), self.n_rows()}, "weights"));
           })
      .def("residuals", [](const Boosting& self) {
        py::array_t<float> out(std::vector<Index>{self.n_bags(), self.n_rows()});
        for (Index k = 0; k < self.n_bags(); ++k) {
          std::copy_n(self.residuals(k), self.n_rows(), out.mutable_data(k));
        }
        return out;
      });
}

}  // namespace ogive::python
