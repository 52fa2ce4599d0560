// What the kernels need from outside. It is included before the target pragma, so that an inline
// function that the linker shares between instruction sets is compiled for the baseline.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels.hpp"
