// The one OpenMP loop. Callers fix their split of the work, so threads never change a result.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

#include "../kernels/layer.hpp"

namespace ogive {

bool has_openmp();

// OpenMP's limit for the calling thread, which follows OMP_NUM_THREADS. Zero without OpenMP.
int openmp_threads();

// Multiply-adds that repay waking a thread: about 15 microseconds.
constexpr double kWorkPerThread = 6e5;

// Calls task(i) for i < n, which together cost `work` multiply-adds. Rethrows a task's exception.
template <class Task>
void parallel_for(Index n, double work, int threads, const Task& task) {
  threads = int(std::min({double(threads), double(n), work / kWorkPerThread}));
  if (threads <= 1) {
    for (Index i = 0; i < n; ++i) task(i);
    return;
  }
  std::exception_ptr failure;
  std::atomic<bool> failed{false};
  std::atomic<Index> next{0};
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
  try {
    for (Index i; (i = next++) < n;) task(i);
  } catch (...) {
    if (!failed.exchange(true)) failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ogive
