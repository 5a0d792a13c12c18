// What amlhpc's four ways to submit a job have in common.
#pragma once

#include "cli/amlhpc/shared.hpp"

namespace stint::cli::amlhpc_command {

std::unexpected<Error> missing(std::string_view what);

struct Shape {
    bool names_nodes = false; // on the command line, where that means a run on each
    bool names_cpus = false;  // otherwise the job has its nodes to itself
};
// Gives a job what amlhpc's have.
Result<> adopt(protocol::Submit& request, Shape shape);

// Azure's name for the job, or its number while it has none.
void print_name(const protocol::Home& home, const protocol::Accepted& accepted);

} // namespace stint::cli::amlhpc_command
