// The kernels of one instruction set, as a table that is chosen at run time.
#pragma once

#include <string>
#include <vector>

#include "histogram.hpp"
#include "layer.hpp"

#if defined(__GNUC__) && defined(__x86_64__) && !defined(OGIVE_ONE_LANE)
#define OGIVE_X86_DISPATCH
#endif

namespace ogive {

// Rows of dense matrices are padded to a multiple of the widest vector.
constexpr Index kLineBytes = 64;  // which is also a line of the cache
template <class T>
constexpr Index kPadOf = kLineBytes / sizeof(T);
constexpr Index kPad = kPadOf<double>;

constexpr Index round_up(Index n, Index multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

// A row-major matrix whose rows are aligned and padded. Kernels read and write the padding.
template <class T>
struct Matrix {
  T* data;
  Index rows, columns, stride;

  T* operator[](Index row) const { return data + row * stride; }
  Matrix block(Index row, Index column, Index n_rows, Index n_columns) const {
    return {data + row * stride + column, n_rows, n_columns, stride};
  }
  View<T> view() const { return {data, rows, columns, stride, 1}; }
  View<T> transposed() const { return {data, columns, rows, 1, stride}; }
};

using Dense = Matrix<double>;

enum class Write { assign, add, subtract };

// Documented where they are defined, in tile_pass.hpp, gradient.hpp and dual.hpp.
template <class T>
struct TileKernels {
  Index lanes;
  bool (*load)(const View<T>& X, Index first_row, const Tile<T>&);
  void (*forward)(const Layout&, const T* weights, const Tile<T>&, Index n_unsloped);
  void (*clear)(const Layout&, const Tile<T>&, bool to_inputs);
  void (*backward)(const Layout&, const T* weights, const Tile<T>&, bool to_inputs, T* room);
  void (*start_gradient)(const Layout&, T* room);
  void (*finish_gradient)(const Layout&, const T* room, T* gradient);
  void (*jacobian)(const Layout&, const Tile<T>&, const T* scales, T* out, Index out_stride,
                   bool streams);
  void (*tangent)(const Layout&, const Tile<T>&, const T* direction, T* out);
  void (*forward_dual)(const Layout&, const T* weights, const Tile<T>&, const Tile<T>& dual);
  void (*backward_dual)(const Layout&, const T* weights, const Tile<T>&, const Tile<T>& dual,
                        T* room);
  void (*jacobian_dual)(const Layout&, const Tile<T>&, const Tile<T>& dual, const T* scales, T* out,
                        Index out_stride);
};

// Documented where they are defined, in dense.hpp.
template <class T>
struct ProductKernels {
  void (*multiply)(const View<T>& A, const Matrix<T>& B, const Matrix<T>& C, Write);
  void (*transpose)(const Matrix<T>& A, const Matrix<T>& B);
};

struct DenseKernels : ProductKernels<double> {
  void (*add_dots)(const Dense& A, const Dense& B, const Dense& C);
  bool (*cholesky)(const Dense& A);
  void (*solve_lower)(const Dense& U, const Dense& B, bool triangular);
  void (*solve)(const Dense& U, double* b);
  void (*activate)(Activation, double shape, double* values, double* slopes, Index n);
};

// Documented where they are defined, in splits.hpp.
struct SplitKernels {
  void (*fill)(const TreeLevel&, const Histogram*, Index n);
  void (*jump_gains)(const TreeLevel&, const Histogram&, double* room, double* gains);
  void (*ramp_gains)(const TreeLevel&, const Histogram&, const float* centres, const Ramp*, Index n,
                     double* room, double* gains);
  void (*sum_children)(const TreeLevel&, const TreeStep&, ChildSums&);
  void (*pass_rows_down)(const TreeLevel&, const TreeStep&, const ChildUpdate*);
};

struct Kernels {
  const char* name;
  TileKernels<float> f32;
  TileKernels<double> f64;
  DenseKernels dense;
  ProductKernels<float> dense_f32;
  SplitKernels splits;
  void (*forward_row)(const Layout&, const double* transposed_weights,
                      double* values);  // row_pass.hpp
};

const Kernels& kernels();

// Those that this machine can run, fastest first. The first is in use until another is chosen.
std::vector<std::string> instruction_sets();
void use_instruction_set(const std::string& name);

template <class T>
const TileKernels<T>& tile_kernels() {
  if constexpr (sizeof(T) == sizeof(float)) {
    return kernels().f32;
  } else {
    return kernels().f64;
  }
}

}  // namespace ogive
