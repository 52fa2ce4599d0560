#include "parallel.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#if defined(_OPENMP) && (defined(__unix__) || defined(__APPLE__))
#include <dlfcn.h>
#include <pthread.h>
#define OGIVE_FORKS
#endif

namespace ogive {

namespace {

bool threads_are_lost = false;  // written only in a child of fork, while it has one thread

#ifdef OGIVE_FORKS
// Only the thread that forks lives on in the child, where OpenMP would wait for ever on the rest.
//
// GNU's runtime can release that thread's team before the fork, and both sides then start anew.
// LLVM's can only shut down as a whole, which crashes a parent that has another thread in a loop,
// and joblib turns its own fork handler off. So with that runtime, the child's loops are serial.
//
// The runtime is told by a symbol and not by the compiler, since conda gives LLVM's to GCC's code.
const int kForkHandler =
    dlsym(RTLD_DEFAULT, "kmp_get_blocktime")
        ? pthread_atfork(nullptr, nullptr, [] { threads_are_lost = true; })
        : pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

}  // namespace

bool can_start_threads() { return has_openmp() && !threads_are_lost; }

#ifdef _OPENMP
bool has_openmp() { return true; }
int openmp_threads() {
  const CallerCpus cpus{};
  const int limit = omp_get_max_threads();
  cpus.adopt();
  return limit;
}
#else
bool has_openmp() { return false; }
int openmp_threads() { return 0; }
#endif

#if defined(_OPENMP) && defined(__linux__)
CallerCpus::CallerCpus() {
  // The CPUs are read first, because LLVM's runtime pins a thread as soon as that thread calls it.
  static std::atomic<bool> may_pin{true};
  known_ = may_pin && sched_getaffinity(0, sizeof cpus_, &cpus_) == 0;
  if (known_) known_ = may_pin = omp_get_proc_bind() != omp_proc_bind_false;
}

void CallerCpus::adopt() const {
  if (known_) sched_setaffinity(0, sizeof cpus_, &cpus_);
}
#endif

}  // namespace ogive
