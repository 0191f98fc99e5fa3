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

template <class Hash, class Same>
std::vector<std::size_t> find_first_copies(std::size_t rows, std::size_t row_cost, const Hash& hash,
                                           const Same& same) {
  Buffer<std::uint64_t> hashes(rows);
  Blocks(rows, 16 * row_cost).for_each([&](const Block& block) {
    for (std::size_t row = block.first; row < block.end(); ++row) hashes[row] = hash(row);
  });
  std::size_t capacity = 2;
  while (capacity < 2 * rows) capacity *= 2;
  Buffer<std::size_t> seen(capacity, rows);
  std::vector<std::size_t> first(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    std::size_t place = hashes[row] & (capacity - 1);
    while (seen[place] != rows && !(hashes[seen[place]] == hashes[row] && same(seen[place], row)))
      place = (place + 1) & (capacity - 1);
    if (seen[place] == rows) seen[place] = row;
    first[row] = seen[place];
    if (row % Blocks::largest == 0) poll_watch();
  }
  return first;
}

}  // namespace

std::vector<std::size_t> first_copies(const TableView& table) {
  const auto hash = [&](std::size_t row) {
    // A sum of scrambled entries, to which zeros add nothing.
    std::uint64_t sum = 0;
    for_each_entry(table, row, [&](std::size_t column, double value) {
      const std::uint64_t bits = bits_of(value + 0.0);
      sum += Random::mix((bits ^ bits >> 32) * (2 * column + 1));
    });
    return sum;
  };
  Entries own;
  Entries other;
  return find_first_copies(table.rows(), 1 + entry_count(table) / table.rows(), hash,
                           [&](std::size_t a, std::size_t b) {
                             read_entries(table, a, own);
                             read_entries(table, b, other);
                             return own == other;
                           });
}

std::vector<std::size_t> first_copies(const BitTable& table) {
  const std::size_t words = table.words_per_row();
  const auto hash = [&](std::size_t row) {
    std::uint64_t state = 1;
    for (const std::uint32_t word : Span(table.row(row), words)) state = Random::mix(state + word);
    return state;
  };
  return find_first_copies(table.rows(), words, hash, [&](std::size_t a, std::size_t b) {
    return std::equal(table.row(a), table.row(a) + words, table.row(b));
  });
}

}  // namespace limner
