#include "controller/notification_text.hpp"

#include "core/money_text.hpp"
#include "dialects/all/settings.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"
#include "os/host.hpp"
#include "results/json.hpp"
#include "results/utf8.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

constexpr std::size_t longest_shown_name = 200; // a header's line may have 998 bytes

bool is_an_end(Occasion occasion) {
    return occasion == Occasion::End || occasion == Occasion::Fail || occasion == Occasion::TimeLimit;
}

std::string happening_of(Occasion occasion, State state) {
    switch (occasion) {
    case Occasion::Begin: return "Began";
    case Occasion::Requeue: return "Requeued";
    case Occasion::InvalidDependency: return "Invalid dependency";
    case Occasion::TimeLimit: return "Reached time limit";
    case Occasion::TimeLimit90: return "Reached 90% of time limit";
    case Occasion::TimeLimit80: return "Reached 80% of time limit";
    case Occasion::TimeLimit50: return "Reached 50% of time limit";
    case Occasion::End:
    case Occasion::Fail: break;
    }
    return has_failed(state) ? "Failed" : "Ended";
}

// A short job may be over before word of its start has gone.
JobSummary as_it_began(JobSummary summary) {
    summary.job.state = State::Running;
    summary.job.note.clear();
    return {.job = std::move(summary.job), .started = summary.started};
}

std::string body_of(const JobSummary& summary, const std::string& label, bool is_of_array, bool has_ended) {
    const auto& job = summary.job;
    std::string text;
    const auto line = [&](std::string_view name, const std::string& value) {
        if (!value.empty()) text += fmt("{:<11}{}\n", fmt("{}:", name), results::printable(value));
    };
    const auto when = [](std::optional<Instant> time) { return time ? os::local_time_text(*time, "%F %T %Z") : ""; };
    Words counts;
    for (const auto& [state, count] : summary.tasks) counts.push_back(fmt("{} {}", count, slurm::state_name(state)));
    line("Job", label);
    line("Name", job.spec.name);
    line("Cluster", fmt("{}, partition {}", job.spec.cluster, job.spec.partition));
    line("State", std::string(slurm::state_name(job.state)));
    line("Tasks", is_of_array ? join(counts, ", ") : "");
    line("Exit code", has_ended ? slurm::exit_text(job.exit) : "");
    line("Note", job.note);
    line("Started", when(summary.started));
    line("Ended", has_ended ? when(summary.ended) : "");
    if (summary.run_time > Duration{}) {
        line("Run time", slurm::long_duration(summary.run_time) + (is_of_array ? " in all" : ""));
        line("Cost", summary.cost ? cost_text(*summary.cost) + " (estimated)" : "no price is known");
        line("Energy", summary.energy ? fmt("{} ({})", with_prefix(summary.energy->total().joules() / 3600, "Wh"),
                                            summary.energy->source())
                                      : "not known");
    }
    line("Folder", job.spec.work_dir);
    line("Output", job.spec.is_batch() && !is_of_array ? dialects::stream_path(job, &Streams::output) : "");
    return text;
}

results::Json facts_of(const JobSummary& summary, bool is_of_array, bool has_ended) {
    const auto& job = summary.job;
    const auto or_null = [](const auto& value) { return value ? results::Json(*value) : results::Json(); };
    const auto moment = [&](std::optional<Instant> time) { return or_null(time.transform(epoch_seconds)); };
    auto tasks = results::Json::object();
    for (const auto& [state, count] : summary.tasks) tasks[slurm::state_name(state)] = count;
    return {{"name", job.spec.name},
            {"cluster", job.spec.cluster},
            {"partition", job.spec.partition},
            {"state", slurm::state_name(job.state)},
            {"tasks", is_of_array ? tasks : results::Json()},
            {"exit_code", has_ended ? results::Json(job.exit.shell_code()) : results::Json()},
            {"start_time", moment(summary.started)},
            {"end_time", moment(has_ended ? summary.ended : std::nullopt)},
            {"elapsed_seconds", in_seconds(summary.run_time)},
            {"cost_usd", or_null(summary.cost.transform(in_dollars))},
            {"energy_joules", summary.energy ? results::Json(summary.energy->total().joules()) : results::Json()},
            {"energy_source", or_null(summary.energy.transform(&Energy::source))}};
}

} // namespace

void JobSummary::add(const Job& run, Instant now) {
    const auto badness = [](const Job& one) {
        return std::tuple(has_failed(one.state), one.state != State::Completed, one.exit.shell_code());
    };
    if (tasks.empty() || badness(run) > badness(job)) job = run;
    tasks[run.state] += run.job_count();
    if (run.started) started = std::min(started.value_or(*run.started), *run.started);
    ended = std::max(ended, run.ended);
    run_time += run.run_time(now);
    if (run.cost) cost = Money{cost.value_or(Money{}).millionths + run.cost->amount.millionths};
    add_to(energy, run.energy);
}

Message compose(const Notification& notification, const JobSummary& whole) {
    const auto summary = notification.occasion == Occasion::Begin ? as_it_began(whole) : whole;
    const auto& job = summary.job;
    const bool is_of_array = notification.is_of_array;
    const bool has_ended = is_an_end(notification.occasion);
    const auto label = is_of_array ? to_string(job.array_id) + "_*" : slurm::job_label(job);
    Message message{fmt("stint Job_id={} Name={} {}", label,
                        results::printable(job.spec.name.substr(0, longest_shown_name)),
                        happening_of(notification.occasion, job.state)),
                    body_of(summary, label, is_of_array, has_ended)};
    if (has_ended)
        message.subject += fmt(", Run time {}, {}, ExitCode {}", slurm::long_duration(summary.run_time),
                               slurm::state_name(job.state), job.exit.shell_code());
    const auto id = is_of_array ? to_string(job.array_id) : label;
    // Chat services show `text`.
    results::Json facts{{"id", notification.key()},
                        {"event", name_of(notification.occasion)},
                        {"job_id", id},
                        {"text", fmt("{}\n{}", message.subject, message.body)}};
    facts.update(facts_of(summary, is_of_array, has_ended));
    message.json = results::json_line(facts) + '\n';
    message.variables = {{"STINT_EVENT", std::string(name_of(notification.occasion))},
                         {"STINT_JOB_ID", id},
                         {"STINT_JOB_STATE", std::string(slurm::state_name(job.state))},
                         {"STINT_SUBJECT", message.subject},
                         {"STINT_MESSAGE", message.body}};
    return message;
}

Words mail_recipients(std::string_view list) {
    auto addresses = split_list(list, ", \t");
    if (addresses.empty()) return {os::current_user().name};
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || std::string_view("._%+=@'-").contains(static_cast<char>(letter));
    };
    std::erase_if(addresses, [&](const auto& address) {
        return address.starts_with('-') || !std::ranges::all_of(address, is_plain);
    });
    return addresses;
}

std::string as_mail(const Message& message, const Words& recipients) {
    // A header is ASCII. The body has the name as it is.
    const auto subject = results::scrubbed(message.subject, "?", [](char32_t letter) { return letter > '~'; });
    return fmt("To: {}\nSubject: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
               "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n{}",
               join(recipients, ", "), subject, message.body);
}

} // namespace stint::controller
