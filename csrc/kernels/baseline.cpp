#include "prelude.hpp"

namespace ogive::baseline {
constexpr const char* kName = "baseline";
[[maybe_unused]] constexpr int kVectorBytes = 16;
#ifdef __aarch64__
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif
#include "all_kernels.hpp"
}  // namespace ogive::baseline
