#pragma once

#include <cstdint>
#include <string_view>

namespace limner {

/// How far apart two rows are. Each is defined as in SciPy. Under cosine and correlation, a row
/// with no direction (all zeros; all equal) is at 0 from its like and at 1 from every other row.
enum class Metric : std::uint8_t {
  euclidean,
  sqeuclidean,
  manhattan,
  chebyshev,
  cosine,
  correlation,
  hamming,
  jaccard,
  precomputed,  ///< The table holds the distances themselves.
};

/// Accepts SciPy's and scikit-learn's aliases too. Throws `InvalidInput` with the known names.
Metric metric_from_name(std::string_view name);

const char* metric_name(Metric metric);

}  // namespace limner
