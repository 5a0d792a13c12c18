// How PMI-1 and PMI-2 spell their messages.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"

namespace stint::mpi {

enum class PmiVersion : std::uint8_t { One, Two };
using Fields = Environment;

// Takes a whole message from the front of `bytes`, if one is there.
Result<std::optional<Fields>> take_message(std::string& bytes, PmiVersion version);

using Reply = std::vector<std::pair<std::string_view, std::string>>;
std::string spell(std::string_view command, const Reply& fields, PmiVersion version);

// PMI_process_mapping, for ranks that fill the nodes in blocks.
std::string process_mapping(const std::vector<std::uint32_t>& ranks_by_node);

} // namespace stint::mpi
