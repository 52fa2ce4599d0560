#include "prelude.hpp"

#ifdef OGIVE_X86_DISPATCH

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

namespace ogive::avx2 {
constexpr const char* kName = "avx2";
constexpr int kVectorBytes = 32;
constexpr int kRegisters = 16;
#include "all_kernels.hpp"
}  // namespace ogive::avx2

#ifdef __clang__
#pragma clang attribute pop
#endif

#endif
