// Destructors of thread_local objects, for GCC on Windows.
//
// That compiler keeps such objects in heap memory, which a pthread key frees when the thread ends.
// It runs their destructors only afterwards (GCC bug 83562), so a thread that had scratch memory
// would corrupt the heap. This replaces the function with which the compiler registers each
// destructor. Keys are cleaned up in the order of their creation, and this one is created first.
#if defined(__MINGW32__) && !defined(__clang__)

#include <cxxabi.h>
#include <pthread.h>

#include <new>

namespace {

struct Destructor {
  void (*destroy)(void*);
  void* object;
  Destructor* earlier;
};

pthread_key_t latest;  // the head of each thread's list

void run_destructors(void* head) {
  for (auto* next = static_cast<Destructor*>(head); next;) {
    const Destructor own = *next;
    delete next;
    own.destroy(own.object);
    next = own.earlier;
  }
}

// 101 is the earliest priority that a program may have.
__attribute__((constructor(101))) void create_key() {
  pthread_key_create(&latest, run_destructors);
}

}  // namespace

extern "C" int __cxxabiv1::__cxa_thread_atexit(void (*destroy)(void*), void* object,
                                               void*) noexcept {
  auto* earlier = static_cast<Destructor*>(pthread_getspecific(latest));
  auto* own = new (std::nothrow) Destructor{destroy, object, earlier};
  return own ? pthread_setspecific(latest, own) : -1;
}

#endif
