#pragma once

// Small passes over doubles that are already in cache.

#include "kernels/dense_rows.hpp"

namespace limner::kernels {
namespace {

inline void add_savings(const double* distances, size_t stride, size_t candidates,
                        const double* current, const double* weights, size_t count, double* savings,
                        double* improves) {
  const Doubles zero(0.0);
  double bit = 1;
  for (size_t candidate = 0; candidate < candidates; ++candidate, bit *= 2) {
    Doubles total = zero;
    for (size_t row = 0; row < count; row += double_lanes) {
      const Doubles saving = load(current + row) - load(distances + candidate * stride + row);
      const Doubles bits = candidate == 0 ? zero : load(improves + row);
      xsimd::select(saving > zero, bits + bit, bits).store_unaligned(improves + row);
      total += xsimd::max(saving, zero) * load(weights + row);
    }
    savings[candidate] += xsimd::reduce_add(total);
  }
}

inline void add_margins(const double* values, size_t rows, size_t lanes, size_t stride,
                        double* lane_sums, double* row_sums) {
  const size_t last = (lanes - 1) / double_lanes * double_lanes;
  const PartialLoad partial(lanes - last);
  for (size_t first = 0; first < rows; first += double_lanes) {
    const size_t height = smaller(double_lanes, rows - first);
    Doubles across[double_lanes];
    LIMNER_UNROLL
    for (Doubles& sum : across) sum = Doubles(0.0);
    const auto add = [&](size_t lane, const auto& loader) LIMNER_INLINE_LAMBDA {
      Doubles down = load(lane_sums + lane);
      LIMNER_UNROLL
      for (size_t i = 0; i < double_lanes; ++i) {
        if (i == height) break;
        const Doubles value = loader(values + (first + i) * stride + lane);
        across[i] += value;
        down += value;
      }
      down.store_unaligned(lane_sums + lane);
    };
    for (size_t lane = 0; lane < last; lane += double_lanes) add(lane, WholeLoad{});
    add(last, partial);
    const Doubles sums = PartialLoad(height)(row_sums + first) + totals(across);
    store_before(sums, row_sums + first, row_sums + rows);
  }
}

inline double squared_distance(const double* a, const double* b, size_t count) {
  const size_t last = (count - 1) / double_lanes * double_lanes;
  const PartialLoad partial(count - last);
  const Doubles tail = partial(a + last) - partial(b + last);
  Doubles sum = tail * tail;
  for (size_t i = 0; i < last; i += double_lanes) {
    const Doubles gap = load(a + i) - load(b + i);
    sum += gap * gap;
  }
  return xsimd::reduce_add(sum);
}

inline double largest_magnitude(const double* values, size_t count) {
  Doubles largest(0.0);
  for (size_t i = 0; i < count; i += double_lanes) {
    largest = xsimd::max(largest, xsimd::abs(load(values + i)));
  }
  return xsimd::reduce_max(largest);
}

inline void divide_and_shift(const double* sums, double weight, const double* origin, size_t count,
                             double* out) {
  for (size_t i = 0; i < count; i += double_lanes) {
    store_before(load(sums + i) / weight + load(origin + i), out + i, out + count);
  }
}

inline size_t find_below(const double* tile, size_t rows, size_t lanes, const double* limits,
                         std::uint32_t* places) {
  constexpr size_t mask_bits = 64;
  size_t found = 0;
  for (size_t first = 0; first < lanes; first += mask_bits) {
    const size_t width = smaller(mask_bits, lanes - first);
    for (size_t place = first; place < rows * lanes; place += lanes) {
      std::uint64_t below = 0;
      for (size_t lane = 0; lane < width; lane += double_lanes) {
        below |= (load(tile + place + lane) < load(limits + first + lane)).mask() << lane;
      }
      for (; below != 0; below &= below - 1)
        places[found++] = static_cast<std::uint32_t>(place + lowest_bit(below));
    }
  }
  return found;
}

inline size_t first_smallest(const double* values, size_t count) {
  if (count < double_lanes) {
    size_t best = 0;
    for (size_t i = 1; i < count; ++i) best = values[i] < values[best] ? i : best;
    return best;
  }
  // The last vector overlaps the one before it.
  const size_t last = count - double_lanes;
  Doubles lowest = load(values + last);
  for (size_t i = 0; i < last; i += double_lanes) lowest = xsimd::min(lowest, load(values + i));
  const Doubles target(xsimd::reduce_min(lowest));
  constexpr size_t mask_bits = 64;
  for (size_t start = 0; start < count; start += mask_bits) {
    std::uint64_t equal = 0;
    const size_t base = smaller(start, last);
    for (size_t i = start; i < smaller(start + mask_bits, count); i += double_lanes) {
      equal |= (load(values + smaller(i, last)) == target).mask() << (smaller(i, last) - base);
    }
    if (equal != 0) return base + lowest_bit(equal);
  }
  return 0;
}

}  // namespace
}  // namespace limner::kernels
