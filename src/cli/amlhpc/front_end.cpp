#include "cli/amlhpc/front_end.hpp"

#include "cli/amlhpc/submission.hpp"
#include "cli/slurm/batch_job.hpp"
#include "core/limits.hpp"
#include "core/saved_text.hpp"
#include "dialects/common/data_mover.hpp"
#include "dialects/slurm/times.hpp"
#include "os/files.hpp"

#include <unistd.h>

namespace stint::cli::amlhpc_command {
namespace {

constexpr Usage front_end_usage{
    "[SCRIPT | COMMAND] [ARGUMENTS]",
    "Submits a script, from a file or a pipe, or a command, and prints the job's name. The script's\n"
    "directives count, and so do the real command's other options."};

bool is_file(const std::string& path) {
    const auto status = os::status_of(path);
    return status && S_ISREG(status->st_mode);
}

// amlhpc takes its options after a script too.
Result<amlhpc::SharedLine> read_line(const FrontEnd& front_end, const Words& words) {
    auto line = TRY(amlhpc::share_out(front_end.options, front_end.scheduler, words));
    const auto& operands = line.own.operands;
    const auto place = words.end() - std::ssize(operands);
    if (operands.size() < 2 || !is_file(operands[0]) || (place != words.begin() && place[-1] == "--") ||
        (front_end.scripts_take_options && line.own.has("queue")))
        return line;
    auto reordered = words;
    std::ranges::rotate(reordered.begin() + (place - words.begin()), reordered.begin() + (place - words.begin()) + 1,
                        reordered.end());
    auto other = amlhpc::share_out(front_end.options, front_end.scheduler, reordered);
    return other && other->own.operands == Words{operands[0]} ? std::move(*other) : std::move(line);
}

Result<Work> work_of(const Words& operands, const dialects::Caller& caller) {
    if (operands.empty()) {
        auto script = isatty(STDIN_FILENO) == 1 ? "" : TRY(os::read_all(STDIN_FILENO, limits::script_bytes));
        if (trim(script).empty()) return missing("provide a script or a command");
        return Work{std::move(script), "STDIN"};
    }
    const auto& first = operands[0];
    TRY(refuse_pasted_dash(first));
    if (is_file(first)) {
        auto script = TRY(os::read_start(first, limits::script_bytes));
        if (saved_text(script)) {
            return Work{std::move(script),
                        os::base_name(first),
                        os::absolute_path(first, caller.directory),
                        {operands.begin() + 1, operands.end()}};
        }
    }
    // One word is a line for the shell; several are a program and its arguments.
    Words quoted;
    for (const auto& word : operands) quoted.push_back(operands.size() == 1 ? word : shell_quote(word));
    return Work{.script = join(quoted, " ") + '\n', .name = "wrap", .is_command = true};
}

Result<> add_own_options(protocol::Submit& request, const Arguments& own) {
    auto& cloud = request.spec.cloud;
    cloud.environment = own.value("environment").value_or(cloud.environment);
    cloud.image = own.value("container").value_or(cloud.image);
    request.skips_site_hooks = own.has("no-prolog");
    const auto mover = own.has("datamover") ? own.value("datamover").and_then(dialects::parse_data_mover) : cloud.mover;
    if (!mover) return fail(Fault::Usage, fmt("--datamover takes {}", dialects::data_mover_names));
    cloud.mover = *mover;
    return {};
}

std::string describe(const JobSpec& spec) {
    return fmt("{} on {} node(s) of {}, with {}", spec.name, spec.resources.nodes, spec.partition,
               spec.time_limit ? "a time limit of " + slurm::short_duration(*spec.time_limit) : "the usual time limit");
}

} // namespace

Result<int> submit_through(const FrontEnd& front_end, std::string_view command, const Words& words) {
    Order order{TRY(read_line(front_end, words))};
    const auto& own = order.line.own;
    if (own.has("help")) {
        print_help(command, front_end_usage, front_end.options);
        return 0;
    }
    order.caller = TRY(describe_caller(fmt("amlhpc {}", command), words));
    order.work = TRY(work_of(own.operands, order.caller));
    auto draft = TRY(front_end.draft(order));

    BatchJob job{.ignored = std::move(draft.ignored), .request = std::move(draft.request)};
    if (draft.cluster) job.options.values["clusters"] = *draft.cluster;
    if (draft.waits) job.options.values["wait"] = "";
    auto& spec = job.request.spec;
    auto& script = job.request.script;
    if (spec.partition.empty()) return missing("provide a queue, with -q or in the script; see sinfo");
    if (order.work.is_command || !script.starts_with("#!")) script.insert(0, "#!/bin/bash\n");
    spec.arguments.insert(spec.arguments.end(), order.work.arguments.begin(), order.work.arguments.end());
    if (!order.work.path.empty()) spec.command = order.work.path;
    if (draft.nodes) {
        spec.resources.nodes = *draft.nodes;
        spec.resources.exact_nodes = true;
    }
    TRY(add_own_options(job.request, own));
    TRY(adopt(job.request, {draft.nodes.has_value(), spec.resources.cpu_count() > spec.resources.nodes}));
    if (own.has("verbose")) print_error(fmt("{}: {}\n", command, describe(spec)));
    return submit_batch_job(job, command, print_name);
}

} // namespace stint::cli::amlhpc_command
