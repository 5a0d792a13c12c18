// The one binary form of our structs: on sockets, in run journals, in the spool and in the ledger.
//
// A struct is its length, then its fields in order. A reader skips fields that it does not know and
// keeps the default of those that are missing, so a struct may grow at its end, and a variant or an
// enum by a last alternative, without a migration. That tolerance is why this is not cereal, and a
// command's start-up time is why it is not protobuf. docs/stored-formats.md has the details.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stint::protocol {

// These exist for the types that codec.cpp lists, or that a room lists with STINT_ENCODABLE.
template <class T> void encode_to(std::string& bytes, const T& value);
// Takes one value off the front of `bytes`. False if they are not one.
template <class T> [[nodiscard]] bool decode_from(std::string_view& bytes, T& value);

template <class T> std::string encode(const T& value) {
    std::string bytes;
    encode_to(bytes, value);
    return bytes;
}

template <class T> std::optional<T> decode(std::string_view bytes) {
    std::optional<T> value(std::in_place);
    if (!decode_from(bytes, *value) || !bytes.empty()) value.reset();
    return value;
}

} // namespace stint::protocol
