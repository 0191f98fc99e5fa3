#pragma once

#include <cstddef>
#include <vector>

#include "limner/observations.hpp"

namespace limner {

/// For each row, the first row that stores the same values, in expected linear time.
std::vector<std::size_t> first_copies(const TableView& table);
std::vector<std::size_t> first_copies(const BitTable& table);

}  // namespace limner
