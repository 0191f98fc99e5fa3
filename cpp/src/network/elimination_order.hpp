#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace limner {

using Variable = std::uint32_t;
using Scope = std::vector<Variable>;

/// An order in which to sum out the variables below `count`, so that the tables stay small.
/// `sizes` has every variable's number of states, and `scopes` the variables of each table.
std::vector<Variable> elimination_order(const std::vector<double>& sizes,
                                        const std::vector<Scope>& scopes, std::size_t count);

}  // namespace limner
