#include "neighbours/distinct_rows.hpp"

#include <cstring>
#include <utility>

#include "base/buffer.hpp"
#include "base/entries.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/random.hpp"

namespace limner {
namespace {

using Entries = std::vector<std::pair<std::size_t, std::uint64_t>>;

std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

/// A row's columns that are not zero, with their values' bits, so that NaN equals NaN.
void read_entries(const TableView& table, std::size_t row, Entries& entries) {
  entries.clear();
  for_each_entry(table, row, [&](std::size_t column, double value) {
    if (value != 0) entries.emplace_back(column, bits_of(value));
  });
}

}  // namespace

std::vector<std::size_t> first_copies(const TableView& table) {
  const std::size_t rows = table.rows();
  Buffer<std::uint64_t> hashes(rows);
  Blocks(rows, 16 * (1 + entry_count(table) / rows)).for_each([&](const Block& block) {
    for (std::size_t row = block.first; row < block.end(); ++row) {
      // A sum of scrambled entries, to which zeros add nothing.
      std::uint64_t hash = 0;
      for_each_entry(table, row, [&](std::size_t column, double value) {
        hash += Random::mix(Random::mix(bits_of(value + 0.0)) * (2 * column + 1));
      });
      hashes[row] = hash;
    }
  });

  std::size_t capacity = 2;
  while (capacity < 2 * rows) capacity *= 2;
  Buffer<std::size_t> seen(capacity, rows);
  std::vector<std::size_t> first(rows);
  Entries own;
  Entries other;
  const auto same = [&](std::size_t a, std::size_t b) {
    if (hashes[a] != hashes[b]) return false;
    read_entries(table, a, own);
    read_entries(table, b, other);
    return own == other;
  };
  for (std::size_t row = 0; row < rows; ++row) {
    std::size_t place = hashes[row] & (capacity - 1);
    while (seen[place] != rows && !same(seen[place], row)) place = (place + 1) & (capacity - 1);
    if (seen[place] == rows) seen[place] = row;
    first[row] = seen[place];
    if (row % Blocks::largest == 0) poll_watch();
  }
  return first;
}

}  // namespace limner
