// How codec.hpp does its work. Slow to compile, so only the one file of a room that lists its types includes it.
#pragma once

#include "protocol/codec.hpp"

#include <bit>
#include <boost/pfr/core.hpp>
#include <chrono>
#include <cstring>
#include <magic_enum/magic_enum.hpp>
#include <map>
#include <variant>
#include <vector>

namespace stint::protocol {
namespace rules {

template <class T, template <class...> class Template> constexpr bool is_a = false;
template <template <class...> class Template, class... Args> constexpr bool is_a<Template<Args...>, Template> = true;

using Length = std::uint32_t;
static_assert(std::endian::native == std::endian::little);

// Seven bits a byte, lowest first; the top bit says that more follow.
inline void put_long_number(std::string& bytes, std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) bytes.push_back(static_cast<char>(number | 0x80U));
    bytes.push_back(static_cast<char>(number));
}

inline bool take_long_number(std::string_view& bytes, std::uint64_t& number) {
    number = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        number |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

// Most fields are one byte, and a long queue has a million of them.
[[gnu::always_inline]] inline void put_number(std::string& bytes, std::uint64_t number) {
    if (number < 0x80) bytes.push_back(static_cast<char>(number));
    else put_long_number(bytes, number);
}

[[gnu::always_inline]] inline bool take_number(std::string_view& bytes, std::uint64_t& number) {
    if (bytes.empty() || static_cast<unsigned char>(bytes.front()) >= 0x80) return take_long_number(bytes, number);
    number = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    return true;
}

// Every element takes at least a byte, so a larger count is damage and must not be allocated for.
inline bool take_count(std::string_view& bytes, std::uint64_t& count) {
    return take_number(bytes, count) && count <= bytes.size();
}

template <class T> void put(std::string& bytes, const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        put_number(bytes, static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, double>) {
        put_number(bytes, std::byteswap(std::bit_cast<std::uint64_t>(value))); // round numbers end in zeros
    } else if constexpr (is_a<T, std::chrono::duration>) {
        put(bytes, value.count());
    } else if constexpr (is_a<T, std::chrono::time_point>) {
        put(bytes, value.time_since_epoch());
    } else if constexpr (std::is_same_v<T, std::string>) {
        put_number(bytes, value.size());
        if (!value.empty()) bytes += value;
    } else if constexpr (is_a<T, std::optional>) {
        put(bytes, value.has_value());
        if (value) put(bytes, *value);
    } else if constexpr (is_a<T, std::variant>) {
        put_number(bytes, value.index());
        std::visit([&](const auto& alternative) { put(bytes, alternative); }, value);
    } else if constexpr (is_a<T, std::pair>) {
        put(bytes, value.first);
        put(bytes, value.second);
    } else if constexpr (is_a<T, std::vector> || is_a<T, std::map>) {
        put_number(bytes, value.size());
        for (const auto& element : value) put(bytes, element);
    } else {
        const auto start = bytes.size();
        bytes.append(sizeof(Length), '\0');
        boost::pfr::for_each_field(value, [&](const auto& field) { put(bytes, field); });
        const auto length = static_cast<Length>(bytes.size() - start - sizeof(Length));
        std::memcpy(&bytes[start], &length, sizeof length);
    }
}

// An enum of one byte has only its enumerators. A wider one is an id, and may be any number.
template <class T> bool is_value_of([[maybe_unused]] std::uint64_t number) {
    if constexpr (std::is_enum_v<T> && sizeof(T) == 1)
        return number <= UINT8_MAX && magic_enum::enum_contains<T>(static_cast<std::uint8_t>(number));
    else return true;
}

template <class T> bool take(std::string_view& bytes, T& value);

template <class... Alternatives> bool take_variant(std::string_view& bytes, std::variant<Alternatives...>& value) {
    std::uint64_t index = 0;
    if (!take_number(bytes, index)) return false;
    std::uint64_t at = 0;
    return ((at++ == index && take(bytes, value.template emplace<Alternatives>())) || ...);
}

template <class T> bool take_struct(std::string_view& bytes, T& value) {
    Length length = 0;
    if (bytes.size() < sizeof length) return false;
    std::memcpy(&length, bytes.data(), sizeof length);
    if (length > bytes.size() - sizeof length) return false;
    auto fields = bytes.substr(sizeof length, length);
    bytes.remove_prefix(sizeof length + length);
    bool sound = true;
    boost::pfr::for_each_field(value, [&](auto& field) { sound = sound && (fields.empty() || take(fields, field)); });
    return sound;
}

template <class T> bool take(std::string_view& bytes, T& value) {
    std::uint64_t number = 0;
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        if (!take_number(bytes, number) || !is_value_of<T>(number)) return false;
        value = static_cast<T>(number);
    } else if constexpr (std::is_same_v<T, double>) {
        if (!take_number(bytes, number)) return false;
        value = std::bit_cast<double>(std::byteswap(number));
    } else if constexpr (is_a<T, std::chrono::duration>) {
        if (!take_number(bytes, number)) return false;
        value = T(static_cast<T::rep>(number));
    } else if constexpr (is_a<T, std::chrono::time_point>) {
        typename T::duration since_epoch{};
        if (!take(bytes, since_epoch)) return false;
        value = T(since_epoch);
    } else if constexpr (std::is_same_v<T, std::string>) {
        if (!take_count(bytes, number)) return false;
        if (number != 0 || !value.empty()) value = bytes.substr(0, number);
        bytes.remove_prefix(number);
    } else if constexpr (is_a<T, std::optional>) {
        value.reset();
        return take_number(bytes, number) && (number == 0 || take(bytes, value.emplace(typename T::value_type{})));
    } else if constexpr (is_a<T, std::variant>) {
        return take_variant(bytes, value);
    } else if constexpr (is_a<T, std::vector>) {
        if (!take_count(bytes, number)) return false;
        for (value.clear(); number > 0; --number) {
            if (!take(bytes, value.emplace_back())) return false;
        }
    } else if constexpr (is_a<T, std::map>) {
        if (!take_count(bytes, number)) return false;
        for (value.clear(); number > 0; --number) {
            typename T::key_type key{};
            if (!take(bytes, key) || !take(bytes, value.try_emplace(value.end(), std::move(key))->second)) return false;
        }
    } else {
        return take_struct(bytes, value);
    }
    return true;
}

} // namespace rules

template <class T> void encode_to(std::string& bytes, const T& value) { rules::put(bytes, value); }
template <class T> bool decode_from(std::string_view& bytes, T& value) { return rules::take(bytes, value); }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define STINT_ENCODABLE(Type)                                                                                          \
    template void protocol::encode_to(std::string&, const Type&);                                                      \
    template bool protocol::decode_from(std::string_view&, Type&)
// NOLINTEND(bugprone-macro-parentheses)

} // namespace stint::protocol
