// The core's likelihoods, and one that takes its terms from a Python function.
#include "../fit/likelihood.hpp"
#include "arrays.hpp"
#include "gil.hpp"

namespace ogive::python {

namespace {

using Doubles = Packed<double>;

class CallbackLikelihood final : public Likelihood {
 public:
  explicit CallbackLikelihood(py::function terms) : terms_(std::move(terms)) {}

  void terms(const FittedRows& rows, const LikelihoodTerms& out) const override {
    with_gil([&] {
      const auto array = [&](const double* data) { return py::array_t<double>(rows.n, data); };
      const Doubles terms(terms_(array(rows.y), array(rows.f), array(rows.precisions)));
      const double* from = data_of(terms, {3, rows.n}, "the likelihood's terms");
      for (double* to : {out.costs, out.slopes, out.weights}) {
        std::copy_n(from, rows.n, to);
        from += rows.n;
      }
      return true;
    });
  }

 private:
  py::function terms_;
};

py::array_t<double> terms(const Likelihood& likelihood, const Doubles& y, const Doubles& f,
                          const Doubles& precisions) {
  const Index n = y.size();
  const FittedRows rows{n, data_of(y, {n}, "y"), data_of(f, {n}, "f"),
                        data_of(precisions, {n}, "precisions")};
  py::array_t<double> out({Index(3), n});
  double* data = out.mutable_data();
  likelihood.terms(rows, {data, data + n, data + 2 * n});
  return out;
}

}  // namespace

void bind_likelihoods(py::module_& module) {
  py::class_<Likelihood>(module, "Likelihood").def("terms", terms);
  py::class_<Gaussian, Likelihood>(module, "Gaussian").def(py::init<>());
  py::class_<Student, Likelihood>(module, "Student").def(py::init<double>());
  py::class_<Bernoulli, Likelihood>(module, "Bernoulli").def(py::init<double, double>());
  py::class_<NegativeBinomial, Likelihood>(module, "NegativeBinomial")
      .def(py::init<double, double>());
  py::class_<Tweedie, Likelihood>(module, "Tweedie").def(py::init<double, double, double>());
  py::class_<CallbackLikelihood, Likelihood>(module, "CallbackLikelihood")
      .def(py::init<py::function>());
}

}  // namespace ogive::python
