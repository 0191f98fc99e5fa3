#pragma once

#include <limits>

namespace limner {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double log_of_zero = -infinity;

}  // namespace limner
