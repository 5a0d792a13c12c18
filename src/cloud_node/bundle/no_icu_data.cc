// A package of ICU's data with nothing in it: the common header, and a table of contents with no entries.
#include <array>
#include <cstdint>

struct alignas(16) IcuPackage {
    std::uint16_t header_bytes = 32;
    std::array<std::uint8_t, 2> magic{0xDA, 0x27};
    std::uint16_t info_bytes = 20;
    std::uint16_t reserved = 0;
    std::array<std::uint8_t, 4> platform{0, 0, 2, 0}; // little-endian, ASCII, two bytes to a UChar
    std::array<std::uint8_t, 4> format{'T', 'o', 'C', 'P'};
    std::array<std::uint8_t, 4> format_version{1};
    std::array<std::uint8_t, 4> data_version{};
    std::array<std::uint8_t, 8> padding{};
    std::array<std::uint32_t, 8> entries{}; // their count comes first
};

extern "C" const IcuPackage TABLE_NAME{};
