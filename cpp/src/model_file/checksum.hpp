#pragma once

#include <cstdint>
#include <string_view>

namespace limner {

/// CRC-32, as zlib and PNG define it.
std::uint32_t crc32(std::string_view bytes);

}  // namespace limner
