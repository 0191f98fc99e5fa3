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

/// A row's columns that are not zero, with their values' bits, so that NaN equals NaN.
void read_entries(const TableView& table, std::size_t row, Entries& entries) {
  entries.clear();
  for_each_entry(table, row, [&](std::size_t column, double value) {
    if (value != 0) std::memcpy(&entries.emplace_back(column, 0).second, &value, sizeof value);
  });
}

}  // namespace

std::vector<std::size_t> first_copies(const TableView& table) {
  const std::size_t rows = table.rows();
  Buffer<std::uint64_t> hashes(rows);
  Blocks(rows, 16 * (1 + entry_count(table) / rows)).for_each([&](const Block& block) {
    Entries entries;
    for (std::size_t row = block.first; row < block.end(); ++row) {
      read_entries(table, row, entries);
      hashes[row] = 0;
      for (const auto& [column, bits] : entries) hashes[row] += Random(bits, column).bits();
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
