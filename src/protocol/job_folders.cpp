#include "protocol/job_folders.hpp"

#include "core/fingerprint.hpp"
#include "os/files.hpp"

#include "protocol/command_links.hpp"
#include <unistd.h>

namespace stint::protocol {

std::string scratch_folder(const Job& job) {
    // /tmp is often in memory.
    static const auto* const top = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    const auto run = fmt("{} {} {}", job.spec.submit_host, job.submitted.time_since_epoch().count(), job.restarts);
    return fmt("{}/stint.{}.{:016x}", top, to_string(job.id), fingerprint(run));
}

Result<> write_bash_env(const std::string& command_folder) {
    const auto folder = shell_quote(command_folder);
    const auto mend = fmt(
        R"({{ [[ ${{PATH-}} == {0}:* ]] || {{ hash {1} && [[ ${{BASH_CMDS[{1}]-}} -ef {0}/{1} ]]; }} || PATH={0}:${{PATH-}}; }} 2>/dev/null)",
        folder, telling_command(command_folder));
    // Bash runs the RETURN trap after each `source`.
    const auto text = fmt(R"(command_not_found_handle() {{
    [[ ! -x {0}/$1 ]] || exec {0}/"$1" "${{@:2}}"
    echo "${{BASH_SOURCE[1]:-$0}}: line ${{BASH_LINENO[0]}}: $1: command not found" >&2
    return 127
}}
[[ -z ${{{1}-}} ]] || eval "[[ ! -r \"${1}\" ]] || . \"${1}\""
{2}
trap {3} RETURN
)",
                          folder, own_bash_env_variable, mend, shell_quote(mend));
    const auto path = fmt("{}/{}", command_folder, bash_env_name);
    return os::read_file(path) == text ? Result<>() : os::write_file_durably(path, text);
}

} // namespace stint::protocol
