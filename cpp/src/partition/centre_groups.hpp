#pragma once

#include <cstddef>
#include <vector>

#include "limner/matrix.hpp"

namespace limner {

/// Orders centres so that each run of `group_size` lies close together, ascending within a run.
std::vector<std::size_t> group_nearby_centres(const Matrix& centres, std::size_t group_size);

}  // namespace limner
