#pragma once

// Reading dense rows of either precision as doubles, and the kernels that do little else.

#include "kernels/kernels.hpp"
#include "kernels/simd.hpp"

namespace limner::kernels {
namespace {

constexpr size_t chunk_doubles = chunk / double_lanes;

LIMNER_INLINE size_t row_at(const RowList& list, size_t place) {
  return list.ids != nullptr ? list.ids[place] : list.first + place;
}

/// Past the end, the last row repeats, so that a kernel can always fill its lanes.
LIMNER_INLINE size_t row_or_last(const RowList& list, size_t place) {
  return row_at(list, smaller(place, list.count - 1));
}

/// Where vector `v` of a group of rows from `first` starts in a panel's first column.
LIMNER_INLINE size_t panel_offset(size_t first, size_t v, size_t columns) {
  const size_t row = first + v * double_lanes;
  return row / chunk * chunk * columns + row % chunk;
}

template <class Value, bool Scaled>
class DenseReader {
 public:
  explicit DenseReader(const Rows& rows)
      : values_(static_cast<const Value*>(rows.values)),
        offset_(rows.offset),
        factor_(rows.factor),
        columns_(rows.columns),
        stride_(rows.stride),
        last_((rows.columns - 1) / double_lanes * double_lanes),
        partial_(rows.columns - last_) {}

  size_t columns() const { return columns_; }

  /// Calls `visit(column, loader)` for each vector of a row.
  template <class Visit>
  LIMNER_INLINE void for_each_vector(const Visit& visit) const {
    for (size_t column = 0; column < last_; column += double_lanes) visit(column, WholeLoad{});
    visit(last_, partial_);
  }

  /// Calls `visit(column, low, high)` for each pair of vectors of a row; `high` may be zeros.
  template <class Visit>
  LIMNER_INLINE void for_each_pair(size_t row, const Visit& visit) const {
    size_t column = 0;
    for (; column + double_lanes < last_; column += 2 * double_lanes) {
      visit(column, read(row, column, WholeLoad{}), read(row, column + double_lanes, WholeLoad{}));
    }
    const Doubles last = read(row, last_, partial_);
    column < last_ ? visit(column, read(row, column, WholeLoad{}), last)
                   : visit(column, last, Doubles(0.0));
  }

  template <class Loader>
  LIMNER_INLINE Doubles read(size_t row, size_t column, const Loader& loader) const {
    const Doubles raw = loader(values_ + row * stride_ + column);
    if constexpr (Scaled) {
      return loader.keep((raw - (offset_ != nullptr ? offset_[row] : 0.0)) * factor_[row]);
    }
    return raw;
  }

  LIMNER_INLINE void prefetch(size_t row, size_t column = 0) const {
    __builtin_prefetch(values_ + row * stride_ + column);
  }

 private:
  const Value* values_;
  const double* offset_;
  const double* factor_;
  size_t columns_;
  size_t stride_;
  size_t last_;
  PartialLoad partial_;
};

template <class Body>
LIMNER_INLINE void with_reader(const Rows& rows, const Body& body) {
  if (rows.factor != nullptr) {
    rows.single ? body(DenseReader<float, true>(rows)) : body(DenseReader<double, true>(rows));
  } else {
    rows.single ? body(DenseReader<float, false>(rows)) : body(DenseReader<double, false>(rows));
  }
}

/// How many rows ahead a scattered walk asks for memory.
constexpr size_t rows_ahead = 8;

inline void load_rows(const Rows& rows, RowList list, double* out, size_t stride) {
  with_reader(rows, [=](const auto reader) {
    for (size_t place = 0; place < list.count; ++place) {
      const size_t row = row_at(list, place);
      reader.prefetch(row_or_last(list, place + rows_ahead));
      reader.for_each_vector([&](size_t column, const auto& loader) LIMNER_INLINE_LAMBDA {
        reader.read(row, column, loader).store_unaligned(out + place * stride + column);
      });
    }
  });
}

inline void load_panel(const Rows& rows, RowList list, double* panel) {
  with_reader(rows, [=](const auto reader) {
    const size_t columns = reader.columns();
    const bool is_cut = rows.stride > columns;
    for (size_t first = 0; first < padded(list.count, chunk); first += double_lanes) {
      size_t ids[double_lanes];
      for (size_t i = 0; i < double_lanes; ++i) ids[i] = row_or_last(list, first + i);
      double* out = panel + first / chunk * chunk * columns + first % chunk;
      reader.for_each_vector([&](size_t column, const auto& loader) LIMNER_INLINE_LAMBDA {
        Doubles square[double_lanes];
        LIMNER_UNROLL
        for (size_t i = 0; i < double_lanes; ++i) {
          // A block cut from wider rows is followed by the next one along them.
          if (is_cut) reader.prefetch(ids[i], column + columns);
          square[i] = reader.read(ids[i], column, loader);
        }
        transpose_squares(square);
        LIMNER_UNROLL
        for (size_t i = 0; i < double_lanes; ++i) {
          if (column + i < columns) square[i].store_unaligned(out + (column + i) * chunk);
        }
      });
    }
  });
}

inline double add_moments(const Rows& rows, RowList list, const double* weights,
                          const double* origin, double* sums, double* farthest) {
  constexpr size_t together = 4;
  double total = 0;
  with_reader(rows, [=, &total](const auto reader) {
    Doubles squares(0.0);
    Doubles largest(*farthest);
    for (size_t first = 0; first < list.count; first += together) {
      size_t ids[together];
      double weight[together];
      for (size_t i = 0; i < together; ++i) {
        ids[i] = row_or_last(list, first + i);
        weight[i] = first + i >= list.count ? 0 : weights != nullptr ? weights[ids[i]] : 1;
      }
      reader.for_each_vector([&](size_t column, const auto& loader) LIMNER_INLINE_LAMBDA {
        Doubles sum(0.0);
        Doubles square(0.0);
        Doubles size(0.0);
        LIMNER_UNROLL
        for (size_t i = 0; i < together; ++i) {
          const Doubles shifted = reader.read(ids[i], column, loader) - load(origin + column);
          const Doubles weighted = shifted * weight[i];
          sum += weighted;
          square = xsimd::fma(weighted, shifted, square);
          size = xsimd::max(size, xsimd::abs(shifted));
        }
        (load(sums + column) + sum).store_unaligned(sums + column);
        squares += square;
        largest = xsimd::max(largest, size);
      });
    }
    total = xsimd::reduce_add(squares);
    *farthest = xsimd::reduce_max(largest);
  });
  return total;
}

inline void add_transfers(const Rows& rows, const Transfer* transfers, size_t count,
                          const double* origins, double* sums, size_t stride) {
  with_reader(rows, [=](const auto reader) {
    for (size_t place = 0; place < count; ++place) {
      const Transfer transfer = transfers[place];
      const size_t upcoming = transfers[smaller(place + rows_ahead, count - 1)].row;
      const double* origin = origins + static_cast<size_t>(transfer.cluster) * stride;
      double* sum = sums + static_cast<size_t>(transfer.cluster) * stride;
      reader.for_each_vector([&](size_t column, const auto& loader) LIMNER_INLINE_LAMBDA {
        reader.prefetch(upcoming, column);
        const Doubles shifted = reader.read(transfer.row, column, loader) - load(origin + column);
        xsimd::fma(shifted, Doubles(transfer.weight), load(sum + column))
            .store_unaligned(sum + column);
      });
    }
  });
}

/// Lane `i` of the result is the total of `vectors[i]`.
LIMNER_INLINE Doubles totals(Doubles (&vectors)[double_lanes]) {
  transpose_squares(vectors);
  LIMNER_UNROLL
  for (size_t i = 1; i < double_lanes; ++i) vectors[0] += vectors[i];
  return vectors[0];
}

/// Stores the lanes that fall before `end`.
LIMNER_INLINE void store_before(Doubles values, double* out, const double* end) {
  if (out + double_lanes <= end) return values.store_unaligned(out);
  double lanes[double_lanes];
  values.store_unaligned(lanes);
  for (size_t lane = 0; out + lane < end; ++lane) out[lane] = lanes[lane];
}

inline void own_squared_distances(const Rows& rows, RowList list, const std::int32_t* labels,
                                  const double* centres, const double* scales, double* out) {
  with_reader(rows, [=](const auto reader) {
    for (size_t first = 0; first < list.count; first += double_lanes) {
      Doubles sums[double_lanes];
      size_t ids[double_lanes];
      const double* centre[double_lanes];
      LIMNER_UNROLL
      for (size_t i = 0; i < double_lanes; ++i) {
        const size_t place = smaller(first + i, list.count - 1);
        sums[i] = Doubles(0.0);
        ids[i] = row_at(list, place);
        centre[i] = centres + static_cast<size_t>(labels[place]) * reader.columns();
      }
      reader.for_each_vector([&](size_t column, const auto& loader) LIMNER_INLINE_LAMBDA {
        const Doubles scale = scales != nullptr ? loader(scales + column) : Doubles(1.0);
        LIMNER_UNROLL
        for (size_t i = 0; i < double_lanes; ++i) {
          const Doubles gap =
              (reader.read(ids[i], column, loader) - loader(centre[i] + column)) * scale;
          sums[i] = xsimd::fma(gap, gap, sums[i]);
        }
      });
      store_before(totals(sums), out + first, out + list.count);
    }
  });
}

inline void project_rows(const Rows& rows, RowList list, const double* origin, const double* axes,
                         size_t count, double* out) {
  with_reader(rows, [=](const auto reader) {
    for (size_t first = 0; first < list.count; first += double_lanes) {
      for (size_t axis = 0; axis < count; ++axis) {
        Doubles sums[double_lanes];
        LIMNER_UNROLL
        for (Doubles& sum : sums) sum = Doubles(0.0);
        reader.for_each_vector([&](size_t column, const auto& loader) LIMNER_INLINE_LAMBDA {
          const Doubles centre = loader(origin + column);
          const Doubles direction = loader(axes + axis * reader.columns() + column);
          LIMNER_UNROLL
          for (size_t i = 0; i < double_lanes; ++i) {
            const Doubles value = reader.read(row_or_last(list, first + i), column, loader);
            sums[i] = xsimd::fma(value - centre, direction, sums[i]);
          }
        });
        double lanes[double_lanes];
        totals(sums).store_unaligned(lanes);
        for (size_t i = 0; i < smaller(double_lanes, list.count - first); ++i)
          out[(first + i) * count + axis] = lanes[i];
      }
    }
  });
}

}  // namespace
}  // namespace limner::kernels
