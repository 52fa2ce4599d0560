// Every kernel, compiled once per instruction set inside that set's namespace.

// clang-format off
#include "simd.hpp"
#include "elementary.hpp"
#include "activations.hpp"
#include "products.hpp"
#include "lookup.hpp"
#include "tree.hpp"
#include "dense.hpp"
#include "gradient.hpp"
#include "tile_pass.hpp"
#include "dual.hpp"
#include "row_pass.hpp"
#include "splits.hpp"
// clang-format on

template <class T>
constexpr TileKernels<T> kTileKernels = {
    kLanes<T>,   load_tile<T>,      forward<T>,         clear_deltas<T>,
    backward<T>, start_gradient<T>, finish_gradient<T>, jacobian<T>,
    tangent<T>,  forward_dual<T>,   backward_dual<T>,   jacobian_dual<T>,
};

extern const Kernels table;
const Kernels table = {
    kName,
    kTileKernels<float>,
    kTileKernels<double>,
    {{multiply<double>, transpose<double>}, add_dots, cholesky, solve_lower, solve, activate_row},
    {multiply<float>, transpose<float>},
    {fill_histograms, jump_gains, ramp_gains, sum_children, pass_rows_down},
    forward_row,
};
