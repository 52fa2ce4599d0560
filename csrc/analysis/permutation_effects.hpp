// How a graph's output changes when some inputs take the values of the row before.
#pragma once

#include "../fit/problem.hpp"

namespace ogive {

// out[k * rows + i] is the change at row i when the inputs whose label is wanted[k] are swapped.
// The graph has one output.
void swap_effects(const Pass<double>& pass, const std::int32_t* labels,
                  const std::vector<std::int32_t>& wanted, double* out);

}  // namespace ogive
