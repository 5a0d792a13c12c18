#include "cli/own_commands.hpp"
#include "cli/slurm/shared.hpp"
#include "os/files.hpp"

namespace stint::cli {

Result<int> fetch(const Words& words) {
    constexpr std::string_view usage =
        "stint fetch JOB [DIR]\n"
        "Gets the files that a job on Azure made or changed again, into its own folder or DIR.\n"
        "They are stored for seven days after it ends. A file that is in the way is kept beside the job's.";
    const auto arguments = TRY(read_arguments(usage, {}, words));
    if (!arguments) return 0;
    const auto& operands = arguments->operands;
    if (operands.empty() || operands.size() > 2) return fail(Fault::Usage, "give one job, and perhaps a folder");
    const auto home = TRY(home_for(*arguments));
    const auto job = find_job(home, operands[0]);
    if (!job) return fail(Fault::Input, fmt("there is no job '{}'", operands[0]));
    protocol::Fetch request{.jobs = {*job}, .umask = os::current_inheritance().umask};
    if (operands.size() == 2) request.folder = plain_path(os::absolute_path(operands[1], TRY(os::current_directory())));
    const auto fetched = TRY(protocol::ask(home, std::move(request)));
    for (const auto& warning : fetched.warnings) print_error(fmt("stint fetch: warning: {}\n", warning));
    advise("stint fetch", fmt("the job's {} files are in {}", fetched.files, fetched.folder));
    return 0;
}

} // namespace stint::cli
