// What amlhpc's qsub and bsub have in common. Each makes a job of its scheduler, read by that scheduler's parsers.
#pragma once

#include "cli/amlhpc/shared.hpp"
#include "dialects/amlhpc/command_line.hpp"
#include "dialects/common/caller.hpp"

namespace stint::cli::amlhpc_command {

struct Work {
    std::string script; // as it was saved
    std::string name;
    std::string path; // of the script, if it is a file
    Words arguments;
    bool is_command = false; // so that it has no directives
};

struct Order {
    amlhpc::SharedLine line;
    Work work;
    dialects::Caller caller;
};

struct Draft {
    protocol::Submit request;
    Words ignored;                      // the script's lines that have no effect
    std::optional<std::uint32_t> nodes; // that the command line names
    std::optional<std::string> cluster;
    bool waits = false;
};

struct FrontEnd {
    std::span<const Option> options;
    amlhpc::Scheduler scheduler;
    bool scripts_take_options = false; // so that those after one are its own, if a queue has been named
    Result<Draft> (*draft)(const Order& order);
};

Result<int> submit_through(const FrontEnd& front_end, std::string_view command, const Words& words);

} // namespace stint::cli::amlhpc_command
