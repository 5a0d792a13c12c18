// bkill, and bstop and bresume, which are bkill with other signals.
#include "cli/lsf/shared.hpp"
#include "dialects/common/signals.hpp"
#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/job_words.hpp"

#include <csignal>

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr auto kill_options = std::to_array<lsf::Option>({
    {"J", "NAME", "all jobs of a name, in which * is any text"},
    {"q", "QUEUE", "the newest job in a queue, or with 0 all of them"},
    {"g", "/GROUP", "likewise, in a job group"},
    {"m", "HOST", "likewise, on a host"},
    {"u", "USER|all", "likewise, of a user"},
    {"stat", "run|pend|susp", "likewise, in a state"},
    {"clusters", "NAME", "the cluster in which to look"},
    {"app", "PROFILE", "likewise, of a profile"},
    {"sla", "CLASS", "likewise, of a service class"},
    {"a", "", "all that match are always acted on", Effect::None},
    // The rest are bkill's alone.
    {"s", "SIGNAL", "send that, instead of SIGINT, SIGTERM and SIGKILL in turn"},
    {"l", "", "list the signals"},
    {"r", "", "send SIGKILL at once"},
    {"C", "REASON", "why, for bjobs to show"},
    {"d", "", "record a job that has started as DONE"},
    {"b", "", "many jobs are always ended together", Effect::None},
});
constexpr auto selecting_options = std::span(kill_options).first(10);

struct Order {
    std::string_view done; // "Job <7> is being ..."
    // One for jobs that wait and one for those that run, in the order in which none gets past by starting.
    std::vector<protocol::Action> actions;
};

Order order_for(std::optional<int> signal, bool as_done = false) {
    const protocol::Signal everything{signal.value_or(0), protocol::Signal::Target::Everything};
    if (!signal) return {"terminated", {Event(event::Cancel{as_done})}};
    if (signal == SIGKILL) return {"terminated", {Event(event::Cancel{as_done}), everything}};
    if (signal == SIGSTOP) return {"stopped", {Event(event::Hold{}), Event(event::Suspend{})}};
    if (signal == SIGCONT) return {"resumed", {Event(event::Resume{}), Event(event::Release{})}};
    return {"signaled", {everything}};
}

struct Chosen {
    std::vector<JobRef> refs;
    Words labels;
};

bool is_in_state(const Job& job, std::string_view state) {
    return lsf::is_suspended(job) ? state == "susp" : same_ignoring_case(state, lsf::status_name(job));
}

// By the options: all that match, or only the newest.
Result<Chosen> choose_by_filter(const protocol::Home& home, const lsf::Arguments& arguments, bool takes_all) {
    // As an unset variable leaves it. It would match every job.
    for (const auto* name : {"q", "m", "g", "G", "J", "Jd", "app", "sla", "Lp"}) {
        if (const auto value = arguments.value(name); value && trim(*value).empty())
            return fail(Fault::Input, fmt("-{} is empty, so no job was chosen", name));
    }
    auto jobs = TRY(filtered_jobs(home, TRY(JobFilter::from(arguments))));
    if (const auto state = arguments.value("stat")) {
        if (state != "run" && state != "pend" && state != "susp") return lsf::refuse(*state, "Illegal job state");
        std::erase_if(jobs, [&](const Job& job) { return !is_in_state(job, *state); });
    }
    if (jobs.empty())
        return fail(Fault::Input,
                    takes_all && !arguments.has("J") ? "No unfinished job found" : "No matching job found");
    const bool splits_arrays =
        arguments.has("stat") || arguments.has("m") || arguments.value("J").value_or("").contains('[');
    Chosen chosen;
    for (const auto& job : jobs) {
        if (!takes_all && job.array_id != jobs.back().array_id) continue;
        if (!splits_arrays && !chosen.refs.empty() && chosen.refs.back().id == job.array_id) continue;
        auto elements = job.array_tasks();
        chosen.refs.push_back({job.array_id, splits_arrays ? std::move(elements) : TaskSet{}, {}});
        chosen.labels.push_back(splits_arrays ? lsf::job_label(job) : to_string(job.array_id));
    }
    return chosen;
}

Result<Chosen> choose(const protocol::Home& home, const lsf::Arguments& arguments) {
    const auto& words = arguments.operands;
    if (words.empty() && arguments.last_of({"J", "q", "g", "m", "u", "app", "sla", "stat"}) == nullptr)
        return fail(Fault::Usage, "a job ID or one of -J, -q, -g, -m and -u must be given");
    const bool names_all = std::ranges::contains(words, "0");
    if (words.empty() || names_all) return choose_by_filter(home, arguments, names_all || arguments.has("J"));
    Chosen chosen{.labels = words};
    for (const auto& word : words) chosen.refs.push_back(TRY(find_job(home, word)));
    return chosen;
}

// Of an action that is for jobs in another state.
bool is_expected(const Error& refusal) {
    return refusal.fault == Fault::StillPending || refusal.fault == Fault::NotSuspended ||
           refusal.fault == Fault::AlreadyFinished || refusal.fault == Fault::UnknownJob;
}

// It is enough that a job takes one of two actions.
std::optional<Error> joint_refusal(const std::optional<Error>& first, const std::optional<Error>& second) {
    if (first && !is_expected(*first)) return first;
    return first || (second && !is_expected(*second)) ? second : std::nullopt;
}

Result<int> carry_out(const lsf::Arguments& arguments, const Order& order) {
    const auto home = TRY(home_for(arguments));
    const auto [refs, labels] = TRY(choose(home, arguments));
    if (const auto reason = arguments.value("C"); reason && order.done == "terminated")
        (void)control_jobs(home, {refs, Event(event::Update{.attributes = {{lsf::attribute::kill_reason, *reason}}})});
    // A job that ends itself must live to say so.
    if (enclosing_job()) (void)std::signal(SIGINT, SIG_IGN);
    auto refusals = TRY(control_jobs(home, {refs, order.actions.front()})).by_job;
    for (const auto& action : std::span(order.actions).subspan(1)) {
        const auto more = TRY(control_jobs(home, {refs, action})).by_job;
        std::ranges::transform(refusals, more, refusals.begin(), joint_refusal);
    }
    int status = 0;
    for (std::size_t at = 0; at < refusals.size(); ++at) {
        if (const auto& refusal = refusals[at]) {
            print_error(fmt("Job <{}>: {}\n", labels.at(at), lsf::reason_of(*refusal)));
            status = lsf::failure_status;
        } else {
            print(fmt("Job <{}> is being {}\n", labels.at(at), order.done));
        }
    }
    return status;
}

Result<int> signal_jobs(std::string_view usage, const Words& words, int signal) {
    const auto arguments = TRY(read_arguments(usage, selecting_options, words));
    return arguments ? carry_out(*arguments, order_for(signal)) : 0;
}

} // namespace

Result<int> bkill(const Words& words) {
    const auto arguments = TRY(read_arguments(
        "bkill [OPTIONS] [JOB... | 0]\nEnds or signals jobs. 0 is all that match.", kill_options, words));
    if (!arguments) return 0;
    if (arguments->has("l")) {
        print(join(dialects::signal_names(), " ") + '\n');
        return 0;
    }
    const auto name = arguments->value("s");
    if (!name)
        return carry_out(*arguments,
                         order_for(arguments->has("r") ? std::optional(SIGKILL) : std::nullopt, arguments->has("d")));
    const auto signal = dialects::parse_signal(*name);
    if (!signal) return lsf::refuse(*name, "Illegal signal value");
    return carry_out(*arguments, order_for(signal, arguments->has("d")));
}

Result<int> bstop(const Words& words) {
    return signal_jobs("bstop [OPTIONS] [JOB... | 0]\nHolds pending jobs, and suspends running ones.", words, SIGSTOP);
}

Result<int> bresume(const Words& words) {
    return signal_jobs("bresume [OPTIONS] [JOB... | 0]\nLets held and suspended jobs go on.", words, SIGCONT);
}

} // namespace stint::cli
