#include "engines/local/meter_keeper.hpp"

#include "core/fingerprint.hpp"
#include "meter/variables.hpp"
#include "os/log.hpp"
#include "os/socket.hpp"
#include "protocol/command_links.hpp"

#include <sys/socket.h>
#include <unistd.h>

namespace stint::engines::local {
namespace {

constexpr Duration restart_delay = Seconds(1);
// One that is let go stays for as long as it has jobs.
constexpr std::size_t most_kept = 8;

Result<os::Fd> start_meter(const std::string& name, const Environment& variables, os::Starter start) {
    const auto listener = TRY(os::claim_name(name));
    auto link = TRY(os::connect_to(name));
    if (!listener) return link; // an earlier controller's is still there
    const auto program = protocol::stint_program();
    TRY(start({.program = program,
               .arguments = {program, "meter"},
               .inheritance = {.environment = variables},
               .streams = {listener.get(), STDERR_FILENO, STDERR_FILENO}}));
    return link;
}

} // namespace

void MeterKeeper::reach(const std::string& name, Kept& meter) const {
    if (meter.link || os::tick() < meter.next_start) return;
    meter.next_start = os::tick() + restart_delay;
    if (auto link = start_meter(name, meter.variables, start_)) meter.link = std::move(*link);
    else os::log("jobs get no energy figure: " + link.error().what);
}

std::string MeterKeeper::meter_for(const Environment& job) {
    auto variables = meter::meter_variables(job);
    auto identity = fmt("{} {}", home_name_, os::host_name());
    for (const auto& [name, value] : variables) identity += fmt(" {}={}", name, value);
    auto name = fmt("@stint-meter/{}/{:x}", geteuid(), fingerprint(identity));
    if (!meters_.contains(name)) {
        if (meters_.size() == most_kept) meters_.clear();
        // Containers keep the GPU driver's library in a folder that only this names.
        if (const auto path = job.find("LD_LIBRARY_PATH"); path != job.end()) variables.insert(*path);
        meters_[name].variables = std::move(variables);
    }
    auto& meter = meters_[name];
    // Between jobs nobody watches it.
    if (char byte = 0; meter.link && recv(meter.link.get(), &byte, 1, MSG_DONTWAIT) == 0) meter.link.close();
    reach(name, meter);
    return name;
}

bool MeterKeeper::is_new(const std::string& meter) const {
    const auto kept = meters_.find(meter);
    return kept != meters_.end() && os::tick() < kept->second.next_start;
}

void MeterKeeper::watch(os::Poller& poller) {
    for (auto& [name, meter] : meters_) {
        reach(name, meter);
        // It never writes, so this means that it has died.
        if (meter.link) poller.on_readable(meter.link.get(), [link = &meter.link] { link->close(); });
        else poller.wake_at(meter.next_start);
    }
}

} // namespace stint::engines::local
