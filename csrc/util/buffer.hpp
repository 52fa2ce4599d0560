// Aligned memory that grows on demand and is reused.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

#include "../kernels/kernels.hpp"

namespace ogive {

class Buffer {
 public:
  // Room for n elements. The contents are unspecified.
  template <class T>
  T* get(Index n) {
    const std::size_t bytes = std::size_t(n) * sizeof(T);
    if (bytes > bytes_) {
      data_.reset();
      bytes_ = 0;
      data_.reset(::operator new(bytes, kAlignment));
      bytes_ = bytes;
    }
    return static_cast<T*>(data_.get());
  }

  // A matrix whose contents are unspecified, apart from the zeros that pad its rows.
  template <class T = double>
  Matrix<T> matrix(Index rows, Index columns) {
    const Index padded = round_up(columns, kPadOf<T>);
    // An odd number of cache lines per row spreads a column over every set of the cache.
    const Index stride = padded | kPadOf<T>;
    const Matrix<T> out{get<T>(rows * stride), rows, columns, stride};
    for (Index i = 0; i < rows; ++i) std::fill(out[i] + columns, out[i] + padded, T(0));
    return out;
  }

  template <class T = double>
  Matrix<T> zeros(Index rows, Index columns) {
    const Matrix<T> out = matrix<T>(rows, columns);
    std::fill_n(out.data, rows * out.stride, T(0));
    return out;
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(void* data) const { ::operator delete(data, kAlignment); }
  };
  std::unique_ptr<void, Free> data_;
  std::size_t bytes_ = 0;
};

}  // namespace ogive
