#pragma once

#include <cstdint>
#include <string_view>

namespace stint {

// FNV-1a. The region header and the Python package compute the same, to name a region in eight bytes.
constexpr std::uint64_t fingerprint(std::string_view text) {
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    return hash;
}

} // namespace stint
