// The file is the input of a step that has one task on each node, which is this command again.
#include "cli/slurm/sbcast.hpp"

#include "cli/slurm/shared.hpp"
#include "cli/step_relay.hpp"
#include "os/files.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view receiver_flag = "--receive";

// Nodes may share a disk, so one may find what another has just put there.
bool is_newer_than(const std::string& path, std::int64_t microseconds) {
    const auto status = os::status_of(path);
    return status && (status->st_ctim.tv_sec * 1'000'000) + (status->st_ctim.tv_nsec / 1000) >= microseconds;
}

// --receive PATH SIZE MODE MODIFIED BEGAN. The last two may be 0, for the present time and for --force.
Result<> receive(const Words& words) {
    if (words.size() != 6) return fail(Fault::Usage, "sbcast starts this by itself");
    const auto number = [&](std::size_t at) { return parse_number<std::int64_t>(words[at]).value_or(0); };
    const auto& path = words[1];
    auto draft = os::parent_directory(path) + "/.sbcast-XXXXXX";
    os::Fd file(mkostemp(draft.data(), O_CLOEXEC));
    if (!file) return os::system_error("write", path);
    const auto placed = [&] -> Result<> {
        if (number(5) != 0 && os::exists(path) && !is_newer_than(path, number(5)))
            return fail(Fault::System, fmt("{} exists; --force replaces it", path));
        std::int64_t size = 0;
        for (std::optional<std::string_view> bytes; (bytes = os::read_some(STDIN_FILENO)) != "";) {
            if (!os::write_all(file.get(), bytes.value_or(""))) return os::system_error("write", path);
            size += std::ssize(bytes.value_or(""));
        }
        if (size != number(2)) return fail(Fault::System, "the file changed, or did not all arrive");
        fchmod(file.get(), static_cast<mode_t>(number(3)));
        const std::array times{timespec{number(4), 0}, timespec{number(4), 0}};
        if (number(4) != 0) futimens(file.get(), times.data());
        TRY(file.close_written(path));
        return rename(draft.c_str(), path.c_str()) == 0 ? Result<>() : os::system_error("write", path);
    }();
    if (!placed) os::remove_file(draft);
    return placed;
}

} // namespace

Result<> broadcast(const Enclosing& job, const Broadcast& file, const os::Signals& signals) {
    const auto source = TRY(os::open_file(file.source, O_RDONLY | O_NONBLOCK));
    struct stat status{};
    if (fstat(source.get(), &status) != 0 || !S_ISREG(status.st_mode))
        return fail(Fault::System, file.source + " is not a regular file");
    if (!file.replaces && os::exists(file.destination))
        return fail(Fault::System, fmt("{} exists; --force replaces it", file.destination));
    // Files' times lag the clock by up to a tick.
    const auto began = os::now() - std::chrono::milliseconds(10);
    const auto work_dir = TRY(os::current_directory());
    protocol::StartStep step{
        .name = "sbcast",
        .commands = {{"sbcast", std::string(receiver_flag), file.destination, std::to_string(status.st_size),
                      std::to_string(status.st_mode & 0777U), std::to_string(file.keeps_times ? status.st_mtime : 0),
                      std::to_string(file.replaces ? 0 : began.time_since_epoch().count())}},
        .resources = {.overcommit = true},
        .overlap = true,
        .work_dir = work_dir,
        .inheritance = os::current_inheritance(),
        .is_recorded = false};
    const auto exit = TRY(StepRelay::run_step(job.socket, std::move(step), signals,
                                              {.command = "sbcast",
                                               .job = job.id,
                                               .quiet = true,
                                               .abort_on_first_interrupt = true,
                                               .on_task_end = [](const protocol::TaskEnded&) {},
                                               .input = source.get()}));
    return exit.ok() ? Result<>() : fail(Fault::System, fmt("{} did not reach every node", file.source));
}

Result<int> sbcast(const Words& words) {
    if (!words.empty() && words[0] == receiver_flag) return receive(words).transform([] { return 0; });
    constexpr std::string_view untuned = "a transfer needs no tuning";
    constexpr std::string_view no_libraries = "libraries are not sent";
    constexpr std::array options{Option{"force", 'f', "", "replace a file that is there"},
                                 Option{"preserve", 'p', "", "keep the file's time"},
                                 Option{"jobid", 'j', "JOB", "the job whose nodes get it"},
                                 Option{"compress", 'C', "[LIBRARY]", untuned, Effect::None},
                                 Option{"fanout|treewidth", 'F', "N", untuned, Effect::None},
                                 Option{"size", 's', "BYTES", untuned, Effect::None},
                                 Option{"timeout", 't', "SECONDS", untuned, Effect::None},
                                 Option{"exclude", 0, "PATHS", no_libraries, Effect::None},
                                 Option{"send-libs", 0, "[yes|no]", no_libraries, Effect::None}};
    const auto arguments = TRY(
        read_arguments("sbcast [OPTIONS] SOURCE DESTINATION\nCopies a file to each of a job's nodes.", options, words));
    if (!arguments) return 0;
    const auto& operands = arguments->operands;
    if (operands.size() != 2) return fail(Fault::Usage, fmt("Need two file names, have {} names", operands.size()));
    if (arguments->value("send-libs").value_or("no") != "no")
        return fail(Fault::Input, "--send-libs is not supported: a job's nodes have the same libraries");
    const auto name = arguments->value("jobid").or_else([] { return os::variable("SLURM_JOB_ID"); }).or_else([] {
        return enclosing_job().transform([](const Enclosing& own) { return to_string(own.id); });
    });
    if (!name)
        return fail(Fault::Input,
                    "Need a job id to run this command.  Run from within a Slurm job or use the --jobid option.");
    auto destination = os::absolute_path(operands[1], TRY(os::current_directory()));
    if (const auto status = os::status_of(destination);
        destination.ends_with('/') || (status && S_ISDIR(status->st_mode)))
        destination = os::absolute_path(os::base_name(operands[0]), destination);
    TRY(broadcast(TRY(find_running_job(std::string(cut(*name, '.').head), {})),
                  {operands[0], destination, arguments->has("force") || os::variable("SBCAST_FORCE"),
                   arguments->has("preserve") || os::variable("SBCAST_PRESERVE")},
                  TRY(StepRelay::catch_signals())));
    return 0;
}

} // namespace stint::cli
