#include "../kernels/kernels.hpp"
#include "../util/parallel.hpp"
#include "arrays.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace ogive;
  module.doc() = "The C++ core of ogive. Private: use the names that ogive exports.";
  module.def("instruction_sets", instruction_sets);
  module.def("instruction_set", [] { return kernels().name; });
  module.def("use_instruction_set", use_instruction_set);
  module.def("has_openmp", has_openmp);
  module.def("openmp_threads", openmp_threads);
  python::bind_graph(module);
  python::bind_observations(module);
  python::bind_blocks(module);
  python::bind_likelihoods(module);
  python::bind_fitting(module);
  python::bind_members(module);
  python::bind_analysis(module);
  python::bind_boosting(module);
  python::bind_soap(module);
  python::bind_c_api(module);
}
