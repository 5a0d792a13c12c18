#include "dialects/slurm/values.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "report/commands.hpp"
#include "report/pages.hpp"
#include "report/result_file.hpp"
#include "results/draft.hpp"
#include "results/names.hpp"

#include <unistd.h>

namespace stint::report {
namespace {

struct Subject {
    Page page;
    std::string default_path;
};

// A job's name has no slash and no suffix, and a number is a job even if some file has that name.
bool names_a_file(const std::string& operand) {
    return !slurm::parse_job_ref(operand) && (operand.find_first_of("/.") != std::string::npos || os::exists(operand));
}

Result<Subject> read_file(const std::string& path, const dialects::Arguments& arguments) {
    if (arguments.has("clusters")) return fail(Fault::Usage, "--clusters goes with a job, and not with a file");
    const auto loaded = TRY(load_run(path, arguments.value("id")));
    const auto name = results::safe_name(fmt("{}_{}", loaded.app.id, loaded.run().id), results::longest_stem);
    return Subject{run_page(loaded.app, loaded.run()), fmt("{}{}.html", path.substr(0, path.rfind('/') + 1), name)};
}

Result<Subject> read_job(const std::string& name, const dialects::Arguments& arguments) {
    if (arguments.has("id")) return fail(Fault::Usage, "--id goes with a file, and not with a job");
    const auto account = TRY(fetch_job(name, arguments.list("clusters")));
    return Subject{job_page(account, os::now()), fmt("stint-{}.html", results::safe_name(name))};
}

} // namespace

Result<int> report_command(const Words& words) {
    constexpr std::string_view usage = "stint report [-o OUT] [-i ID] [-M CLUSTER] JOB|FILE\n"
                                       "Writes one HTML page on a job, or on a run in a result file (.hdf5 or .json).";
    const auto arguments =
        TRY(dialects::read_or_help(usage,
                                   {{"output", 'o', "OUT", "where to write it; - is standard output"},
                                    {"id", 'i', "ID", "the run in FILE (default: the latest)"},
                                    {"clusters", 'M', "CLUSTER", "the cluster of JOB"}},
                                   words));
    if (!arguments) return 0;
    if (arguments->operands.size() != 1) return fail(Fault::Usage, "give one job or result file");
    const auto& operand = arguments->operands[0];
    const auto subject = TRY((names_a_file(operand) ? read_file : read_job)(operand, *arguments));
    const auto html = to_html(subject.page);
    const auto path = arguments->value("output").value_or(subject.default_path);
    if (os::same_file(path, operand)) return fail(Fault::Input, fmt("the page would replace {}", operand));
    if (path != "-") TRY(results::replace_file(path, html));
    TRY(os::write_all(STDOUT_FILENO, path == "-" ? html : path + '\n'));
    return 0;
}

} // namespace stint::report
