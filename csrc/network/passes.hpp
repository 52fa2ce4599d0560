// A network and its derivatives over many rows, in float or double. f is the first output.
//
// The caller owns the outputs and vouches for their sizes. Each pass returns false if X holds a
// NaN or an infinity. Results do not depend on `threads`, and scratch does not grow with the rows.
//
// A row of X is the inputs x, or else an observation (x, v, a) that stands for a f(x) + v . grad
// f(x). So a value has a = 1 and v = 0, and a slope has a = 0. Observations take the place of f in
// every pass but `jacobian_times` and `input_gradient`. Trees and lookups cannot be observed in
// this way.
#pragma once

#include "graph.hpp"

namespace ogive {

inline Index observation_columns(const Graph& graph) { return 2 * graph.n_inputs() + 1; }

template <class T>
struct Pass {
  const Graph& graph;
  const T* weights;
  View<T> X;
  int threads;

  // Output k of row i goes to out[k * rows + i].
  bool predict(T* out) const;

  // loss = sum of precision (f - y)^2, and its gradient. Null precisions are all one.
  bool loss_and_gradient(const T* y, const T* precisions, double& loss, T* gradient) const;

  // out[w * stride + i] = row_scales[i] scales[w] df(i) / dw, over the weights past the frozen ones
  // whose scale is not zero. Null scales are all one.
  bool jacobian(const T* row_scales, const T* scales, T* out, Index stride) const;

  // out[k * rows + i] = (J v)(i) for each of n directions v, stored one after another.
  bool jacobian_times(const T* directions, Index n, T* out) const;

  // out = J'u.
  bool transposed_times(const T* u, T* out) const;

  // out[i * inputs + j] = df(i) / dx(i, j).
  bool input_gradient(T* out) const;
};

extern template struct Pass<float>;
extern template struct Pass<double>;

}  // namespace ogive
