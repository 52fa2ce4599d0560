// Releasing and retaking Python's global interpreter lock (GIL).
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace ogive::python {

// Returns call(), which may wait for the GIL.
//
// Before version 3.14, an exiting Python ends a daemon thread that asks for the GIL by unwinding
// its stack. That aborts the process when it reaches a destructor or a catch-all. So the unwinding
// is stopped here, and the thread sleeps until the process ends, as it does from version 3.14.
template <class Call>
auto sleeping_at_exit(const Call& call) {
  struct Trap {
    bool armed = true;
    ~Trap() {
      while (armed) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } trap;
  try {
    auto result = call();
    trap.armed = false;
    return result;
  } catch (const std::exception&) {  // which every Python error is, and the unwinding is not
    trap.armed = false;
    throw;
  }
}

namespace gil {

// What this thread needs to retake the GIL. Null unless it is inside without_gil.
inline thread_local PyThreadState* released = nullptr;

inline void release() { released = PyEval_SaveThread(); }

inline void retake() {
  sleeping_at_exit([] {
    PyEval_RestoreThread(std::exchange(released, nullptr));
    return true;
  });
}

// Calls Begin now, and End when the scope is left.
template <void (*Begin)(), void (*End)()>
struct Scope {
  Scope() { Begin(); }
  ~Scope() { End(); }
};

}  // namespace gil

template <class Work>
auto without_gil(const Work& work) {
  const gil::Scope<gil::release, gil::retake> scope;
  return work();
}

// Returns work(), which calls back into Python from inside without_gil, or from any other thread.
template <class Work>
auto with_gil(const Work& work) {
  if (!gil::released) {
    const pybind11::gil_scoped_acquire acquired;
    return sleeping_at_exit(work);
  }
  const gil::Scope<gil::retake, gil::release> scope;
  return sleeping_at_exit(work);
}

}  // namespace ogive::python
