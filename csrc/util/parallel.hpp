// The one OpenMP loop. Callers fix their split of the work, so threads never change a result.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

#ifdef __linux__
#include <sched.h>
#endif

#include "../kernels/layer.hpp"

namespace ogive {

bool has_openmp();

// OpenMP's limit for the calling thread, which follows OMP_NUM_THREADS. Zero without OpenMP.
int openmp_threads();

// False without OpenMP, and in a child of fork whose runtime has lost its threads.
bool can_start_threads();

// The CPUs that the calling thread may run on. With OMP_PROC_BIND, OpenMP pins every team to the
// same first few CPUs, and several fits run at once, each with a team. So the threads of a team
// adopt the CPUs of the thread that started it. Without that variable, this does nothing.
class CallerCpus {
#if defined(_OPENMP) && defined(__linux__)
 public:
  CallerCpus();
  void adopt() const;

 private:
  cpu_set_t cpus_;
  bool known_;
#else
 public:
  void adopt() const {}
#endif
};

// Multiply-adds that repay waking a thread: about 15 microseconds.
constexpr double kWorkPerThread = 6e5;

// Calls task(i) for i < n, which together cost `work` multiply-adds. Rethrows a task's exception.
template <class Task>
void parallel_for(Index n, double work, int threads, const Task& task) {
  threads = int(std::min({double(threads), double(n), work / kWorkPerThread}));
  if (threads <= 1 || !can_start_threads()) {
    for (Index i = 0; i < n; ++i) task(i);
    return;
  }
  std::exception_ptr failure;
  std::atomic<bool> failed{false};
  std::atomic<Index> next{0};
  const CallerCpus cpus{};
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
  try {
    cpus.adopt();
    for (Index i; (i = next++) < n;) task(i);
  } catch (...) {
    if (!failed.exchange(true)) failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ogive
