#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

#include <span>

namespace stint::cli {

struct Command {
    std::string_view name;
    Result<int> (*run)(const Words& words); // takes the words after its name, and gives its exit status
    std::string_view summary;               // empty for one that is not for users
    bool is_own = false;                    // only ever called as `stint NAME`
};

// One scheduler's commands, or stint's own.
struct CommandSet {
    std::string_view title;
    std::span<const Command> commands;
    // What a command that fails prints on standard error.
    std::string (*error_message)(std::string_view command, const Error& error, bool for_terminal);
};

} // namespace stint::cli
