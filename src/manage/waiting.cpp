#include "manage/waiting.hpp"

#include "compute/durations.hpp"
#include "os/poller.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

constexpr Seconds usual_limit = std::chrono::minutes(30);
constexpr Duration longest_delay = Seconds(5);
constexpr auto report_period = Seconds(30);

struct Progress {
    bool is_over = false;
    bool has_failed = false;
    Words errors;
    std::optional<Compute> compute;
};

Result<Progress> look(const Fleet& fleet, const std::string& name, const azure::Operation& operation) {
    // An identity whose role covers only the workspace may not read the operation, which lies outside it.
    auto status = operation.url.empty() ? Json() : fleet.calls().status(operation);
    if (!status && status.error().fault == Fault::Unreachable) return std::unexpected(status.error());
    const auto record = status.value_or(Json());
    const auto word = azure::text_at(record, "status");
    auto found = TRY(fleet.find(name));
    Progress progress{.errors = compute::error_messages(azure::at(record, "error")), .compute = std::move(found)};
    const auto& compute = progress.compute;
    progress.has_failed = azure::is_among(word, "Failed Canceled");
    const bool is_settled = !compute || !compute->is_changing();
    progress.is_over = progress.has_failed || (is_settled && (word.empty() || azure::is_among(word, "Succeeded")));
    if (!compute) return progress;
    if (word.empty() && (compute->last_operation_failed || azure::is_among(compute->provisioning, "Failed Canceled")))
        progress.has_failed = true;
    for (const auto& error : compute->errors) {
        if (!std::ranges::contains(progress.errors, error)) progress.errors.push_back(error);
    }
    return progress;
}

} // namespace

Patience::Patience(const Arguments& arguments, std::optional<Seconds> usual)
    : limit_(duration_option(arguments, "timeout").value_or(std::nullopt).or_else([&] { return usual; })) {}

void Patience::report(const std::string& status) {
    if (status == status_ && os::tick() < reported_ + report_period) return;
    status_ = status;
    reported_ = os::tick();
    remark(fmt("{} ({})", status, elapsed()));
}

bool Patience::pause() {
    const auto left = limit_ ? std::chrono::ceil<Duration>(began_ + *limit_ - os::tick()) : delay_;
    if (left <= Duration{}) return false;
    os::pause_for(std::min(delay_, left));
    delay_ = std::min(delay_ * 3 / 2, longest_delay);
    return true;
}

std::string Patience::elapsed() const {
    return compute::spoken_duration(std::chrono::floor<Seconds>(os::tick() - began_));
}

Result<std::optional<Compute>> await_operation(const Fleet& fleet, const std::string& name,
                                               const azure::Operation& operation, const std::string& deed,
                                               const Arguments& arguments) {
    Patience patience(arguments, usual_limit);
    std::string status;
    do {
        const auto progress = look(fleet, name, operation);
        if (!progress && progress.error().fault != Fault::Unreachable) return std::unexpected(progress.error());
        if (!progress) {
            patience.report(status = progress.error().what);
            continue;
        }
        const auto& [is_over, has_failed, errors, compute] = *progress;
        status = fmt("{} is {}", name, compute ? compute->state : "gone");
        if (is_over && !has_failed) return compute;
        if (is_over) {
            return fail(Fault::System, fmt("{} failed, and {}\n{}", deed, status,
                                           errors.empty() ? "Azure gives no reason" : join(errors, "\n")));
        }
        if (!errors.empty()) status += ": " + join(errors, "; ");
        patience.report(status);
    } while (patience.pause());
    return fail(Fault::System, fmt("gave up waiting after {}: {}", patience.elapsed(), status),
                fmt("Azure goes on {}; see 'stint compute show {}'", deed, name));
}

bool leaves_it_to_azure(const Arguments& arguments, const std::string& name, const std::string& deed) {
    if (arguments.has("no-wait")) say(fmt("Azure is {}; see 'stint compute show {}'.\n", deed, name));
    return arguments.has("no-wait");
}

} // namespace stint::manage
