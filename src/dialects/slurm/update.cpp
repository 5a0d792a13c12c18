#include "dialects/slurm/update.hpp"

#include "core/memory_text.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"

#include "core/host_list.hpp"
#include <algorithm>

namespace stint::slurm {
namespace {

using event::Update;
struct Given {
    std::string_view value;
    int sign = 0; // of += or -=
    Instant now;
};
// False if the value is not valid.
using Setter = bool (*)(JobUpdate&, const Given&);

template <auto Member> bool text(JobUpdate& update, const Given& given) {
    update.changes.*Member = given.value;
    return true;
}

template <auto Member, std::uint32_t Least = 1> bool count(JobUpdate& update, const Given& given) {
    return (update.changes.*Member = parse_number<std::uint32_t>(cut(given.value, '-').head)) >= Least;
}

template <auto Member> bool instant(JobUpdate& update, const Given& given) {
    return (update.changes.*Member = parse_instant(given.value, given.now, Lean::Future)).has_value();
}

template <MemoryRequest::Per Unit> bool memory(JobUpdate& update, const Given& given) {
    update.changes.memory =
        parse_memory(given.value).transform([](Mebibytes amount) { return MemoryRequest{amount, Unit}; });
    return update.changes.memory.has_value();
}

bool time_limit(JobUpdate& update, const Given& given) {
    const bool signed_value = given.value.starts_with('+') || given.value.starts_with('-');
    const int sign = !signed_value ? given.sign : given.value[0] == '+' ? 1 : -1;
    const auto limit = parse_time_limit(given.value.substr(signed_value ? 1 : 0));
    if (!limit) return false;
    if (sign == 0) update.changes.time_limit.emplace(*limit);
    else update.changes.extra_time = sign * limit->value_or(Seconds{});
    return true;
}

// clang-format off
constexpr auto keys = std::to_array<std::pair<std::string_view, Setter>>({
    {"JobId", [](JobUpdate& update, const Given& given) { return !(update.jobs = given.value).empty(); }},
    {"JobName", text<&Update::name>},
    {"Name", text<&Update::name>},
    {"Comment", text<&Update::comment>},
    {"Account", text<&Update::account>},
    {"QOS", text<&Update::qos>},
    {"WCKey", text<&Update::wckey>},
    {"MailUser", text<&Update::mail_user>},
    {"MailType", text<&Update::mail_events>},
    {"Partition", text<&Update::partition>},
    {"Features", text<&Update::constraint>},
    {"WorkDir", text<&Update::work_dir>},
    {"StdIn", text<&Update::input>},
    {"StdOut", text<&Update::output>},
    {"StdErr", text<&Update::error>},
    {"TimeLimit", time_limit},
    {"StartTime", instant<&Update::begin>},
    {"EligibleTime", instant<&Update::begin>},
    {"Deadline", instant<&Update::deadline>},
    {"ArrayTaskThrottle", count<&Update::throttle, 0>},
    {"NumNodes", count<&Update::nodes>},
    {"NumTasks", count<&Update::tasks>},
    {"NumCPUs", count<&Update::least_cpus>},
    {"MinCPUsNode", count<&Update::least_cpus>},
    {"CPUsPerTask", count<&Update::cpus_per_task>},
    {"MinMemoryNode", memory<MemoryRequest::Per::Node>},
    {"MinMemoryCPU", memory<MemoryRequest::Per::Cpu>},
    {"Gres", [](JobUpdate& update, const Given& given) { return (update.changes.gpus = parse_gres(given.value)).has_value(); }},
    {"Nice", [](JobUpdate& update, const Given& given) { return (update.changes.nice = parse_number<std::int32_t>(given.value)).has_value(); }},
    {"Requeue", [](JobUpdate& update, const Given& given) {
        update.changes.requeue = given.value == "0" ? Requeue::Never : Requeue::AlsoAfterNodeFailure;
        return given.value == "0" || given.value == "1"; }},
    {"Priority", [](JobUpdate& update, const Given& given) {
        const auto wanted = parse_number<std::int32_t>(given.value);
        update.hold = wanted == 0;
        if (wanted > 0) update.changes.nice = usual_priority - *wanted;
        return wanted >= 0; }},
    {"Dependency", [](JobUpdate& update, const Given& given) {
        const auto dependencies = parse_dependencies(given.value);
        if (dependencies) update.changes.dependencies = *dependencies;
        return dependencies.has_value(); }},
});
// clang-format on

} // namespace

Result<JobUpdate> parse_update(std::span<const std::string> words, Instant now) {
    if (std::ranges::none_of(words, [](const auto& word) { return abbreviates(cut(word, '=').head, "JobId", 3); })) {
        return fail(Fault::Verbatim,
                    "No valid entity in update command\nInput line must include \"NodeName\" or \"JobId\"",
                    "only jobs and nodes can be updated");
    }
    JobUpdate update;
    for (auto next = words.begin(); next != words.end();) {
        const auto& word = *next++;
        auto [key, value] = cut(word, '=');
        if (!value && next != words.end() && abbreviates(key, "JobId", 3)) value = *next++; // as in "update job 7"
        const int sign = key.ends_with('+') ? 1 : key.ends_with('-') ? -1 : 0;
        if (sign != 0) key.remove_suffix(1);
        const auto* const known =
            std::ranges::find_if(keys, [&](const auto& entry) { return abbreviates(key, entry.first, 3); });
        if (known == keys.end() || !value) {
            return fail(Fault::Verbatim, fmt("Update of this parameter is not supported: {}\nRequest aborted", word));
        }
        if (!known->second(update, {*value, sign, now})) {
            if (known->first == "Dependency")
                return fail(Fault::Verbatim, "Job dependency problem for job " + update.jobs);
            return fail(Fault::Input, fmt("Invalid {} value", known->first));
        }
    }
    return update;
}

bool is_node_update(std::span<const std::string> words) {
    return std::ranges::any_of(words, [](const auto& word) { return abbreviates(cut(word, '=').head, "NodeName", 3); });
}

Result<protocol::DrainNodes> parse_node_update(std::span<const std::string> words) {
    protocol::DrainNodes request;
    std::string state;
    for (const auto& word : words) {
        const auto [key, value] = cut(word, '=');
        if (value && abbreviates(key, "NodeName", 3)) request.names = TRY(expand_hosts(*value));
        else if (value && abbreviates(key, "State")) state = uppercase(*value);
        else if (value && abbreviates(key, "Reason")) request.reason = *value;
        else return fail(Fault::Verbatim, fmt("Update of this parameter is not supported: {}\nRequest aborted", word));
    }
    if (abbreviates(state, "RESUME", 3) || abbreviates(state, "UNDRAIN", 3) || state == "IDLE") request.reason.reset();
    else if (!abbreviates(state, "DRAIN", 3))
        return fail(
            Fault::Verbatim,
            fmt("Invalid input: State={}\nRequest aborted\nValid states are: DRAIN RESUME UNDRAIN IDLE", state));
    else if (trim(request.reason.value_or("")).empty())
        return fail(Fault::Verbatim, "You must specify a reason when DOWNING or DRAINING a node. Request denied");
    return request;
}

} // namespace stint::slurm
