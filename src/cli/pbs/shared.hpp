// PBS's commands, and what they have in common.
#pragma once

#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "dialects/common/options.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"

#include <algorithm>

namespace stint::cli::pbs_cli {

using dialects::Arguments;
using dialects::Effect;
using dialects::Option;

Result<int> qsub(const Words& words, Dialect flavour);
Result<int> qstat(const Words& words, Dialect flavour);
Result<int> qselect(const Words& words, Dialect flavour);
Result<int> qdel(const Words& words, Dialect flavour);
Result<int> qhold(const Words& words, Dialect flavour);
Result<int> qrls(const Words& words, Dialect flavour);
Result<int> qalter(const Words& words, Dialect flavour);
Result<int> qsig(const Words& words, Dialect flavour);
Result<int> qrerun(const Words& words, Dialect flavour);
Result<int> pbsnodes(const Words& words, Dialect flavour);
Result<int> pbsdsh(const Words& words, Dialect flavour);
Result<int> qmove(const Words& words, Dialect flavour);
Result<int> qmgr(const Words& words, Dialect flavour);
Result<int> tracejob(const Words& words, Dialect flavour);

// Adds --help and --version to `options`. Absent if there is nothing more to do.
Result<std::optional<Arguments>> read_arguments(std::string_view usage, std::span<const Option> options,
                                                const Words& words, Dialect flavour,
                                                dialects::Operands operands = dialects::Operands::Anywhere);

// A server is a cluster; with none named, the shell chooses.
Result<protocol::Home> home_for(const std::string& server = {});

// By its id, or by an engine's name for it.
std::optional<JobRef> find_job(const protocol::Home& home, const std::string& name);
// An id as PBS quotes it, which is with its server.
std::string with_server(const protocol::Home& home, const std::string& name);

// For a command that goes on to its next operand after one that fails.
class Complaints {
public:
    Complaints(std::string_view command, Dialect flavour) : command_(command), flavour_(flavour) {}

    // Prints it at once.
    void add(Error error, std::string_view job = {});
    // That of the last one.
    [[nodiscard]] int status() const { return status_; }

private:
    std::string_view command_;
    Dialect flavour_;
    int status_ = 0;
};

} // namespace stint::cli::pbs_cli
