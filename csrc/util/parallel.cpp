#include "parallel.hpp"

#ifdef _OPENMP
#include <omp.h>

#if defined(__unix__) && !defined(__clang__)
#include <pthread.h>

namespace {

// A child of fork would wait for ever on libgomp's threads, so they are released first.
// LLVM's runtime has its own handler.
const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace
#endif

bool ogive::has_openmp() { return true; }
int ogive::openmp_threads() { return omp_get_max_threads(); }
#else
bool ogive::has_openmp() { return false; }
int ogive::openmp_threads() { return 0; }
#endif
