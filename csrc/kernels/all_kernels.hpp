// Every kernel, compiled once per instruction set inside that set's namespace.

// clang-format off
#include "simd.hpp"
#include "elementary.hpp"
#include "activations.hpp"
#include "products.hpp"
#include "lookup.hpp"
#include "tree.hpp"
#include "tile.hpp"
#include "dense.hpp"
#include "row.hpp"
// clang-format on

template <class T>
constexpr TileKernels<T> kTileKernels = {
    kLanes<T>,   load_tile<T>, forward<T>,  clear_deltas<T>,
    backward<T>, reduce<T>,    jacobian<T>, tangent<T>,
};

extern const Kernels table;
const Kernels table = {
    kName,
    kTileKernels<float>,
    kTileKernels<double>,
    {{multiply<double>, transpose<double>}, add_dots, cholesky, solve_lower, solve, activate_row},
    {multiply<float>, transpose<float>},
    forward_row,
};
