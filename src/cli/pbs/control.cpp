// The commands that act on the jobs that they name: qdel, qhold, qrls, qalter, qsig and qrerun.
#include "cli/pbs/census.hpp"
#include "cli/pbs/shared.hpp"
#include "cli/submitting.hpp"
#include "dialects/common/signals.hpp"
#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/changes.hpp"

#include <csignal>

namespace stint::cli::pbs_cli {
namespace {

constexpr Option subjobs_option{"indices", 't', "LIST", "only these subjobs of an array"};

// Goes through a command's operands, and complains of each that it cannot act on.
class Targets {
public:
    static Result<Targets> of(std::string_view command, const Arguments& arguments, Dialect flavour) {
        if (arguments.operands.empty()) return fail(Fault::Usage, "name at least one job");
        Targets targets(TRY(home_for()), {command, flavour});
        const auto indices = arguments.value("indices");
        const auto tasks = indices ? TRY(pbs::parse_indices(*indices)).tasks : TaskSet{};
        for (const auto& name : arguments.operands) {
            if (auto ref = find_job(targets.home_, name)) {
                if (indices) ref->tasks = tasks;
                targets.refs_.push_back(std::move(*ref));
                targets.names_.push_back(name);
            } else {
                targets.complaints_.add(
                    {Fault::Input, fmt("illegally formed job identifier: {}{}", name, pbs::typographic_note(name))});
            }
        }
        return targets;
    }

    // One request for them all. `excused` is a fault that is no complaint.
    Result<> act(const protocol::Action& action, std::optional<Fault> excused = {}) {
        if (refs_.empty()) return {};
        const auto refusals = TRY(control_jobs(home_, {refs_, action}));
        for (std::size_t at = 0; at < refusals.by_job.size(); ++at) {
            const auto& refusal = refusals.by_job[at];
            if (!refusal) continue;
            const auto error = refusal->fault == Fault::UnknownJob ? why_absent(refs_[at]) : *refusal;
            if (error.fault != excused) complain(error, at);
        }
        return {};
    }

    // For an action that depends on the job as it stands. For an array, `plan` is given a subjob that waits, if any
    // does.
    Result<> act_on_each(const std::function<Result<std::vector<Event>>(const Job&)>& plan) {
        for (std::size_t at = 0; at < refs_.size(); ++at) {
            if (const auto done = act_on(refs_[at], plan); !done) complain(done.error(), at);
        }
        return {};
    }

    // Whatever becomes of it.
    Result<> also(const protocol::Action& action) {
        return control_jobs(home_, {refs_, action}).transform([](const auto&) {});
    }

    [[nodiscard]] int status() const { return complaints_.status(); }

private:
    Targets(protocol::Home home, Complaints complaints) : home_(std::move(home)), complaints_(complaints) {}

    void complain(const Error& error, std::size_t at) { complaints_.add(error, with_server(home_, names_[at])); }

    // The queue forgets a finished job, and the ledger does not.
    [[nodiscard]] Error why_absent(const JobRef& ref) const {
        const auto past = protocol::ask(home_, protocol::History{.jobs = {ref}, .with_steps = false});
        return {past && !past->runs.empty() ? Fault::AlreadyFinished : Fault::UnknownJob};
    }

    Result<> act_on(const JobRef& ref, const std::function<Result<std::vector<Event>>(const Job&)>& plan) const {
        const auto jobs = list_jobs(home_, {.jobs = {ref}}, Dialect::Pbs);
        if (!jobs) return std::unexpected(jobs.error());
        if (jobs->empty()) return std::unexpected(why_absent(ref));
        const auto waiting = std::ranges::find(*jobs, State::Pending, &Job::state);
        for (auto& event : TRY(plan(waiting != jobs->end() ? *waiting : jobs->front()))) {
            const auto refusals = TRY(control_jobs(home_, {{ref}, std::move(event)}));
            if (const auto& refusal = refusals.by_job.at(0)) return std::unexpected(*refusal);
        }
        return {};
    }

    protocol::Home home_;
    Complaints complaints_;
    std::vector<JobRef> refs_;
    Words names_;
};

Result<std::string> hold_option(const Arguments& arguments) {
    auto letters = arguments.value("holds").value_or("u");
    if (letters == "n") return "";
    if (letters.empty() || letters.find_first_not_of("uos") != std::string::npos)
        return pbs::illegal_option('h', letters, "it takes n, or letters of 'uos'");
    return letters;
}

// What gives a job the holds for which `has` is true.
std::vector<Event> holds_with(const Job& job, const std::function<bool(char)>& has) {
    std::string letters;
    std::ranges::copy_if(std::string_view("uos"), std::back_inserter(letters), has);
    if (letters == pbs::hold_letters(job, false) && !job.array) return {};
    if (letters.empty()) return {event::Release{}};
    if (letters == "u") return {event::Hold{}};
    return {event::Hold{Reason::HeldByAdmin}, event::Update{.attributes = {{pbs::attribute::holds, letters}}}};
}

Result<int> change_holds(std::string_view command, const Words& words, Dialect flavour) {
    const bool adds = command == "qhold";
    const std::array options{
        Option{"holds", 'h', "uos", "which: the user's (the default), an operator's or the system's"}, subjobs_option};
    const auto usage = fmt("{} [OPTIONS] JOB...\n{}", command,
                           adds ? "Keeps jobs from starting. One that runs carries on."
                                : "Releases holds. -h s also frees a job from its dependencies.");
    const auto arguments = TRY(read_arguments(usage, options, words, flavour));
    if (!arguments) return 0;
    const auto named = TRY(hold_option(*arguments));
    auto targets = TRY(Targets::of(command, *arguments, flavour));
    TRY(targets.act_on_each([&](const Job& job) {
        const auto standing = pbs::hold_letters(job, false);
        auto events =
            holds_with(job, [&](char letter) { return named.contains(letter) ? adds : standing.contains(letter); });
        if (!adds && named.contains('s') && job.state == State::Pending && !job.spec.dependencies.terms.empty())
            events.emplace_back(event::Update{.dependencies = Dependencies{}});
        return events;
    }));
    return targets.status();
}

} // namespace

Result<int> qdel(const Words& words, Dialect flavour) {
    static constexpr auto options = std::to_array<Option>({
        {"how", 'W', "force", "kill at once, with no time to clean up"},
        {"history", 'x', "", "make no complaint of a job that has finished"},
        subjobs_option,
        {"purge", 'p', "", "the same as -W force"},
        {"asynchronous", 'a', "", "qdel never waits for a job's end", Effect::None},
        {"message", 'm', "TEXT", "no message goes to the job's owner, who is you", Effect::None},
    });
    auto arguments =
        TRY(read_arguments("qdel [OPTIONS] JOB... | all\nDeletes jobs, arrays or subjobs.", options, words, flavour));
    if (!arguments) return 0;
    const auto how = arguments->value("how").value_or("");
    if (arguments->has("how") && how != "force" && !how.starts_with("suppress_email="))
        return pbs::illegal_option('W', how, "it takes force; the time before the kill is the cluster's kill_wait");
    const bool is_all = arguments->operands.size() == 1 && same_ignoring_case(arguments->operands[0], "all");
    if (is_all) {
        arguments->operands.clear();
        TRY(take_census(TRY(home_for()), {}, [&](const pbs::JobStatus& status) {
            if (!status.job.is_foreign()) arguments->operands.push_back(pbs::id_text(status.job));
        }));
        if (arguments->operands.empty()) return 0;
    }
    auto targets = TRY(Targets::of("qdel", *arguments, flavour));
    TRY(targets.act(Event(event::Cancel{}),
                    is_all || arguments->has("history") ? std::optional(Fault::AlreadyFinished) : std::nullopt));
    if (how == "force" || arguments->has("purge"))
        TRY(targets.also(protocol::Signal{.number = SIGKILL, .target = protocol::Signal::Target::Everything}));
    return targets.status();
}

Result<int> qhold(const Words& words, Dialect flavour) { return change_holds("qhold", words, flavour); }
Result<int> qrls(const Words& words, Dialect flavour) { return change_holds("qrls", words, flavour); }

Result<int> qalter(const Words& words, Dialect flavour) {
    const auto arguments = TRY(read_arguments(
        "qalter OPTIONS JOB...\nChanges jobs. Once one runs, only its walltime, name and records can change.",
        pbs::qalter_options(), words, flavour));
    if (!arguments) return 0;
    if (arguments->options.empty()) return fail(Fault::Usage, "say what is to change");
    const auto options = TRY(pbs::read_command_line(*arguments, flavour));
    const auto holds = TRY(hold_option(*arguments));
    const auto caller = TRY(describe_caller("qalter", words));
    auto targets = TRY(Targets::of("qalter", *arguments, flavour));
    TRY(targets.act_on_each([&](const Job& job) -> Result<std::vector<Event>> {
        std::vector<Event> events{TRY(pbs::alteration_of(options, job, caller, os::now()))};
        if (arguments->has("holds"))
            std::ranges::move(holds_with(job, [&](char letter) { return holds.contains(letter); }),
                              std::back_inserter(events));
        return events;
    }));
    return targets.status();
}

Result<int> qmove(const Words& words, Dialect flavour) {
    auto arguments = TRY(read_arguments("qmove QUEUE JOB...\nMoves jobs that wait to another queue of their cluster.",
                                        {}, words, flavour));
    if (!arguments) return 0;
    if (arguments->operands.empty()) return fail(Fault::Usage, "name a queue, and at least one job");
    const auto [queue, server] = pbs::parse_destination(arguments->operands[0]);
    arguments->operands.erase(arguments->operands.begin());
    auto targets = TRY(Targets::of("qmove", *arguments, flavour));
    TRY(targets.act_on_each([&](const Job& job) -> Result<std::vector<Event>> {
        if (!server.empty() && server != job.spec.cluster)
            return pbs::refuse(pbs::Refusal::BadRequest, fmt("{}: a job stays in its cluster", pbs::id_text(job)),
                               "delete it, and submit it again");
        if (job.state != State::Pending) return pbs::refuse(pbs::Refusal::BadState, pbs::id_text(job));
        return std::vector<Event>{event::Update{.partition = queue}};
    }));
    return targets.status();
}

Result<int> qsig(const Words& words, Dialect flavour) {
    static constexpr std::array options{
        Option{"signal", 's', "SIGNAL", "a name or number, suspend or resume; TERM by default"}};
    const auto arguments = TRY(
        read_arguments("qsig [-s SIGNAL] JOB...\nSignals all the processes of running jobs.", options, words, flavour));
    if (!arguments) return 0;
    const auto name = arguments->value("signal").value_or("TERM");
    protocol::Action action = name == "suspend" ? Event(event::Suspend{}) : Event(event::Resume{});
    if (name != "suspend" && name != "resume") {
        const auto number = dialects::parse_signal(name);
        if (!number) return pbs::refuse(pbs::Refusal::UnknownSignal, name);
        action = protocol::Signal{.number = *number, .target = protocol::Signal::Target::Everything};
    }
    auto targets = TRY(Targets::of("qsig", *arguments, flavour));
    TRY(targets.act(action));
    return targets.status();
}

Result<int> qrerun(const Words& words, Dialect flavour) {
    const auto arguments =
        TRY(read_arguments("qrerun JOB...\nStops running jobs, and queues them again.", {}, words, flavour));
    if (!arguments) return 0;
    auto targets = TRY(Targets::of("qrerun", *arguments, flavour));
    TRY(targets.act_on_each([](const Job&) { return std::vector<Event>{event::Requeue{}}; }));
    return targets.status();
}

} // namespace stint::cli::pbs_cli
