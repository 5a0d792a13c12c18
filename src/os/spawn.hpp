// The one place where jobs and helpers are started.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/job.hpp"

#include <array>
#include <sys/types.h>

namespace stint::os {

// The child gets default signal handling, and no descriptor but its three streams and those that are passed.
struct Command {
    std::string program; // a path
    Words arguments;     // with the program's name first
    Inheritance inheritance;
    std::string directory = "/";
    std::array<int, 3> streams{0, 1, 2};
    bool own_session = true;
    bool own_terminal = false;       // its input becomes its controlling terminal
    std::vector<std::uint32_t> cpus; // to bind it to, if any
    std::string pid_variable;        // set to its own process id, if named
    std::map<int, int> passed;       // more descriptors, by the numbers that they are to have, from 3 to 31
};

// Each as NAME=VALUE.
Words assignments_of(const Environment& environment);
// As exec takes them. They point into `words`.
std::vector<char*> pointers_to(Words& words);

// Gives every other signal its default action. The process must then change none, which spares each child the
// resetting of all 64.
void ignore_only(std::initializer_list<int> signals);
// On failure, errno says why, and so does the error's status.
Result<pid_t> spawn(const Command& command);
// As `spawn`, but the child calls `body` in place of the program, which spares it loading one. The caller must have
// only one thread.
Result<pid_t> fork_as(const Command& command, int (*body)(const Words& arguments));
using Starter = Result<pid_t> (*)(const Command&);

// `status` is what wait(2) says of a child that has ended.
ExitStatus exit_status_of(int status);

struct Reaped {
    pid_t pid = 0;
    ExitStatus exit;
    TaskUsage usage; // with that of the descendants that it waited for
};
// A child of this thread that has ended, if there is one. Never waits.
std::optional<Reaped> reap();
bool has_children();
// Of those that have been reaped.
Duration children_cpu_time();
// Orphans among the descendants become children of this process, so none can slip away.
void adopt_orphans();
// What ps and top show.
void set_process_name(const char* name);
// Closes all but the standard streams, and `kept`.
void close_other_descriptors(int kept = -1);

} // namespace stint::os
