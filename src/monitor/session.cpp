#include "monitor/session.hpp"

#include "core/fingerprint.hpp"
#include "meter/pending_runs.hpp"
#include "meter/sensors.hpp"
#include "meter/variables.hpp"
#include "monitor/host_sampler.hpp"
#include "monitor/log.hpp"
#include "monitor/publishing.hpp"
#include "os/files.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"

#include <csignal>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace stint::monitor {
namespace {

constexpr int most_tries = 1000;

[[noreturn]] void become_sampler(const Plan& plan, const std::string& launch, os::Fd listener) {
    // Signals are for the command. When that has ended, so does this.
    setsid();
    sigset_t all{};
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    (void)std::signal(SIGCHLD, SIG_DFL);
    os::set_process_name("stint-sampler");
    prctl(PR_SET_TIMERSLACK, 1);
    // A launcher waits until nobody has a rank's pipes open.
    if (const auto nothing = os::open_file("/dev/null", O_RDWR)) {
        for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing->get(), stream);
    }
    os::close_other_descriptors(listener.get());
    os::lift_soft_limits();
    run_host_sampler(plan, launch, std::move(listener));
    _exit(0);
}

Result<os::Fd> reach_sampler(const Plan& plan, const std::string& launch, const std::string& name) {
    auto listener = TRY(os::claim_name(name));
    auto socket = TRY(os::connect_to(name));
    if (!listener) return socket;
    const auto child = fork();
    if (child == 0) become_sampler(plan, launch, std::move(listener));
    if (child < 0) return os::system_error("start the sampler");
    return socket;
}

std::optional<std::string> hear(Wire& wire) {
    while (auto message = wire.receive()) {
        if (!message->starts_with("say ")) return message;
        (void)os::write_all(STDERR_FILENO, cut(*message, ' ').tail.value_or(""));
    }
    return std::nullopt;
}

} // namespace

Result<Session> Session::join(Plan plan) {

    const auto gpus = meter::VisibleGpus::in(os::current_environment());
    for (int tries = 1; true; ++tries) {
        const auto launch = plan.launch.id.empty()
                                ? fmt("{} {} {}", os::host_name(), getpid(), os::now().time_since_epoch().count())
                                : fmt("{} {}", plan.launch.id, plan.depth);
        auto name = fmt("@stint-sampler/{}/{:x}", geteuid(),
                        fingerprint(fmt("{} {} {}", launch, os::host_name(), plan.data_out)));
        auto socket = reach_sampler(plan, launch, name);
        if (tries == most_tries)
            return socket ? fail(Fault::System, "the sampler does not answer") : std::unexpected(socket.error());
        Wire wire(std::move(socket).value_or(os::Fd()));
        wire.send(fmt("join {} {:d} {:d}", plan.launch.rank, gpus.nvidia.has_value(), gpus.amd.has_value()));
        for (const auto& list : {gpus.nvidia, gpus.amd}) wire.send(list.value_or(""));
        const auto answer = hear(wire).value_or("");
        const auto [verb, rest] = cut(answer, ' ');
        if (verb == "welcome")
            return Session(std::move(plan), std::move(wire), std::move(name), std::string(rest.value_or("")));
        if (verb == "error") return fail(Fault::System, std::string(rest.value_or("")));
        if (verb == "alone") plan.launch = {};
        else os::pause_for(std::chrono::milliseconds(1)); // the last run's sampler has just gone
    }
}

void Session::begin_round() {
    wire_.send("begin");
    hear(wire_);
}

void Session::end_round(const TaskUsage& used) {
    wire_.send(fmt("end {} {}", (used.user_cpu + used.system_cpu).count(), used.peak_memory.count));
}

bool Session::leave(ExitStatus exit) {
    wire_.send(fmt("leave {}", exit.shell_code()));
    if (const auto answer = hear(wire_)) return answer == "done 0";
    // Either a script has left already, or the sampler was killed and its journal has no end.
    const auto part = os::parent_directory(regions_);
    const auto journal = meter::read_journal(meter::journal_in(part), meter::Reach::WithoutSamples);
    if (!journal || journal->is_complete) return true;
    const Log log(plan_.settings);
    log.write(Level::Warning, "the sampler was killed, so the report ends with its last sample");
    const auto stored = publish(plan_, plan_.launch.ranks == 1 ? Words{part} : Words{}, false);
    if (!stored) log.write(Level::Error, stored.error().what);
    return stored.has_value();
}

void Session::add_variables(Environment& environment) const {
    environment[meter::regions_variable] = regions_;
    environment[meter::depth_variable] = std::to_string(plan_.depth + 1);
    if (plan_.launch.id.empty()) environment.erase(meter::rank_variable);
    else environment[meter::rank_variable] = std::to_string(plan_.launch.rank);
}

} // namespace stint::monitor
