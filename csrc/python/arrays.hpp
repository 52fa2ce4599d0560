// Checked views of numpy arrays. Nothing reaches the core without passing through here.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <optional>
#include <string>

#include "../fit/problem.hpp"
#include "gil.hpp"

namespace ogive::python {

namespace py = pybind11;
using namespace py::literals;

// Other arrays are converted to these on the way in.
constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
template <class T>
using Packed = py::array_t<T, py::array::c_style | py::array::forcecast | kAligned>;
template <class T>
using Strided = py::array_t<T, py::array::forcecast | kAligned>;

inline void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

// A size of -1 matches any.
inline void require_shape(const py::array& array, std::initializer_list<Index> shape,
                          const char* name) {
  const auto matches = [](Index wanted, Index found) { return wanted < 0 || wanted == found; };
  if (array.ndim() == Index(shape.size()) &&
      std::equal(shape.begin(), shape.end(), array.shape(), matches)) {
    return;
  }
  std::string wanted;
  for (Index size : shape) {
    wanted += (wanted.empty() ? "" : ", ") + (size < 0 ? "any" : std::to_string(size));
  }
  throw py::value_error(std::string(name) + " has shape " +
                        std::string(py::str(array.attr("shape"))) + ", but it must have shape (" +
                        wanted + (shape.size() == 1 ? ",)" : ")"));
}

template <class T>
const T* data_of(const Packed<T>& array, std::initializer_list<Index> shape, const char* name) {
  require_shape(array, shape, name);
  return array.data();
}

inline Vector vector_of(const Packed<double>& array, Index size, const char* name) {
  const double* data = data_of(array, {size}, name);
  return {data, data + size};
}

inline py::array_t<double> array_of(const Vector& values) {
  return py::array_t<double>(py::ssize_t(values.size()), values.data());
}

template <class T>
View<T> view_of(const Strided<T>& X, Index columns) {
  require_shape(X, {-1, columns}, "X");
  constexpr Index size = sizeof(T);
  return {X.data(), X.shape(0), X.shape(1), X.strides(0) / size, X.strides(1) / size};
}

// A graph's inputs, or observations of it: see Pass.
inline View<double> inputs_or_observations(const Strided<double>& X, const Graph& graph) {
  const bool observes = X.ndim() == 2 && X.shape(1) == observation_columns(graph);
  return view_of(X, observes ? observation_columns(graph) : graph.n_inputs());
}

// A Problem::should_stop that now and then takes the GIL, raises on Ctrl-C and asks `callback`,
// which may be None and must outlive the result.
inline std::function<bool()> watcher(py::handle callback) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds interval(20);
  return [=, next = Clock::now() + interval, stop = false]() mutable {
    if (Clock::now() < next) return stop;
    stop = with_gil([&] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      return stop || (!callback.is_none() && callback().cast<bool>());
    });
    next = Clock::now() + interval;
    return stop;
  };
}

Activation activation_named(const std::string& name);

void bind_graph(py::module_& module);
void bind_observations(py::module_& module);
void bind_blocks(py::module_& module);
void bind_likelihoods(py::module_& module);
void bind_fitting(py::module_& module);
void bind_members(py::module_& module);
void bind_analysis(py::module_& module);
void bind_boosting(py::module_& module);
void bind_soap(py::module_& module);
void bind_c_api(py::module_& module);

}  // namespace ogive::python
