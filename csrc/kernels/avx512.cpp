#include "prelude.hpp"

#ifdef OGIVE_X86_DISPATCH

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx2,fma"))), \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx2,fma")
#endif

namespace ogive::avx512 {
constexpr const char* kName = "avx512";
constexpr int kVectorBytes = 64;
constexpr int kRegisters = 32;
#include "all_kernels.hpp"
}  // namespace ogive::avx512

#ifdef __clang__
#pragma clang attribute pop
#endif

#endif
