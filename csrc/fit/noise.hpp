// How the noise varies with the fitted level.
#pragma once

#include "../kernels/layer.hpp"

namespace ogive {

// Fills `shape` with relative precisions whose geometric mean is one. The variance is the likeliest
// power of the fitted value's distance from the low end, from the high end, or from both.
// `squares` are the weighted squared residuals, which stand for `count` independent rows.
// Returns the nats that the choice costs.
double noise_shape(const double* fitted, const double* squares, Index n, double count,
                   double* shape);

}  // namespace ogive
