#include "cli/pbs/census.hpp"
#include "cli/pbs/listing.hpp"
#include "core/limits.hpp"
#include "dialects/pbs/job_record.hpp"
#include "dialects/pbs/job_table.hpp"
#include "dialects/pbs/limits.hpp"
#include "protocol/spooled.hpp"

#include <set>

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view qstat_usage = "qstat [OPTIONS] [JOB | QUEUE | @SERVER]...\n"
                                         "Lists jobs, whichever command submitted them; or queues, or the server.";

constexpr auto qstat_options = std::to_array<Option>({
    {"full", 'f', "", "show every attribute"},
    {"format", 'F', "json|dsv", "with -f"},
    {"delimiter", 'D', "TEXT", "for dsv"},
    {"history", 'x', "", "finished jobs too; in Torque, XML"},
    {"finished", 'H', "", "only finished jobs"},
    {"subjobs", 't', "", "each array's subjobs too"},
    {"arrays", 'J', "", "only arrays, or with -t, only subjobs"},
    {"percent", 'p', "", "show how much is done"},
    {"wide", 'w', "", "wider columns; with -f, no wrapping"},
    {"all", 'a', "", "the second layout, as all of the next seven give"},
    {"user", 'u', "LIST", "only these users' jobs"},
    {"idle", 'i', "", "only jobs that wait"},
    {"running", 'r', "", "only jobs that run"},
    {"nodes", 'n', "", "show each job's hosts"},
    {"comment", 's', "", "show why it waits, or how it ended"},
    {"start", 'T', "", "show when a job is set to start"},
    {"gigabytes", 'G', "", "show memory in gigabytes"},
    {"one-line", '1', "", "put -n or -s on the job's line; with -f, no wrapping"},
    {"queues", 'Q', "", "list queues"},
    {"limits", 'q', "", "list queues with their limits"},
    {"server", 'B', "", "show the server"},
    {"megawords", 'M', "", "show memory in megawords"},
    {"no-completed", 'c', "", "in Torque: leave out the finished jobs"},
    {"executing", 'e', "", "every queue runs its own jobs", Effect::None},
    {"grouped", 'E', "", "jobs are always in order of id", Effect::None},
    {"long-names", 'l', "", "an id is never cut", Effect::None},
    {"disk", 'R', "", "no disk space is reserved", Effect::Refused},
});

// What the operands name.
struct Subjects {
    protocol::Home home;
    std::vector<std::pair<JobRef, std::string>> jobs; // in order of id, each with its name as given
    Words queues;
    Words strange_queues; // which are known only if some job was submitted to one as an alias
    bool has_destination = false;
};

Result<Subjects> subjects_of(const Words& operands, Complaints& complaints) {
    std::string server;
    for (const auto& operand : operands) {
        if (!pbs::parse_job_id(operand) && operand.contains('@')) server = pbs::parse_destination(operand).server;
    }
    Subjects subjects{.home = TRY(home_for(server))};
    std::optional<Cluster> cluster;
    for (const auto& operand : operands) {
        if (auto ref = pbs::parse_job_id(operand)) {
            subjects.jobs.emplace_back(std::move(*ref), operand);
            continue;
        }
        if (!cluster) cluster = TRY(protocol::ask(subjects.home, protocol::Describe{}));
        const auto queue = pbs::parse_destination(operand).queue;
        const bool is_known = std::ranges::contains(cluster->partitions, queue, &Partition::name);
        if (auto ref = is_known || queue.empty() ? std::nullopt : find_job(subjects.home, operand)) {
            subjects.jobs.emplace_back(std::move(*ref), operand);
        } else if (operand.empty() || (!is_known && digits.contains(operand.front()))) {
            complaints.add({Fault::Input, "illegally formed job identifier: " + operand});
        } else {
            subjects.has_destination = true;
            if (!queue.empty()) subjects.queues.push_back(queue);
            if (!queue.empty() && !is_known) subjects.strange_queues.push_back(queue);
        }
    }
    std::ranges::stable_sort(subjects.jobs, {}, [](const auto& named) { return named.first.id; });
    return subjects;
}

class JobListing {
public:
    JobListing(const Arguments& arguments, Dialect flavour, pbs::RecordStyle style, const protocol::Home& home)
        : arguments_(&arguments), home_(&home), style_(std::move(style)), table_{flavour, style_.now} {
        const bool is_torque = flavour == Dialect::Torque;
        const auto has = [&](std::string_view name) { return arguments.has(name); };
        is_full_ = has("full") || (is_torque && has("history"));
        shows_finished_ = is_torque ? !has("no-completed") : has("history") || has("finished");
        table_.is_alternate = std::ranges::any_of(
            split("all user idle running nodes comment start gigabytes megawords finished", ' '), has);
        table_.is_wide = has("wide");
        table_.shows_percent = has("percent");
        table_.shows_hosts = has("nodes");
        table_.shows_comment = has("comment");
        table_.shows_start = has("start");
        table_.is_one_line = has("one-line");
        table_.memory_unit = has("gigabytes") ? 'G' : has("megawords") ? 'M' : '\0';
        for (const auto& user : arguments.list("user")) users_.emplace_back(cut(user, '@').head);
        if (has("idle") || has("running") || has("finished"))
            states_ =
                fmt("{}{}{}", has("idle") ? "QHW" : "", has("running") ? "RBSE" : "", has("finished") ? "FXC" : "");
        only_arrays_ = has("arrays");
        with_subjobs_ = has("subjobs");
    }

    [[nodiscard]] bool shows_finished() const { return shows_finished_; }

    [[nodiscard]] Census census() const {
        const Seconds window = table_.flavour == Dialect::Torque ? limits::finished_job_age : pbs::most::history;
        return {.look_back = shows_finished_ ? std::optional(window) : std::nullopt,
                .with_subjobs = with_subjobs_,
                .with_usage = is_full_ || !table_.is_alternate,
                .with_files = is_full_};
    }

    void show(const pbs::JobStatus& status) {
        const auto& job = status.job;
        if (only_arrays_ && (with_subjobs_ ? !job.task : !job.array)) return;
        if (!states_.empty() && !states_.contains(pbs::state_letter(status, table_.flavour))) return;
        if (!users_.empty() && !passes(users_, pbs::owner_name(job))) return;
        if (is_full_) {
            print(writer(job.spec.cluster)
                      .write(pbs::job_record(status, environment_of(job), table_.flavour, table_.now)));
            return;
        }
        if (!std::exchange(has_header_, true)) print(table_.header(job.spec.cluster));
        print(table_.row(status));
    }

    Result<> finish() {
        if (!writer_ && style_.format == pbs::RecordStyle::Format::Json)
            writer(TRY(protocol::ask(*home_, protocol::ListAccounts{})).cluster);
        if (writer_) print(writer_->finish());
        return {};
    }

private:
    pbs::RecordWriter& writer(const std::string& server) {
        if (writer_) return *writer_;
        style_.server = server;
        return writer_.emplace(pbs::job_kind, style_);
    }

    // Neighbours mostly share theirs.
    const Environment& environment_of(const Job& job) {
        if (std::exchange(spooled_name_, job.inheritance) != job.inheritance) {
            spooled_ = protocol::read_spooled(protocol::spool_folder(*home_), job.inheritance)
                           .value_or(Inheritance{})
                           .environment;
        }
        return spooled_;
    }

    const Arguments* arguments_;
    const protocol::Home* home_;
    pbs::RecordStyle style_;
    pbs::JobTable table_;
    std::optional<pbs::RecordWriter> writer_;
    Words users_;
    std::string states_; // empty for all
    std::string spooled_name_;
    Environment spooled_;
    bool is_full_ = false;
    bool shows_finished_ = false;
    bool only_arrays_ = false;
    bool with_subjobs_ = false;
    bool has_header_ = false;
};

Result<> show_named(const Subjects& subjects, JobListing& listing, Complaints& complaints, Dialect flavour) {
    auto census = listing.census();
    for (const auto& [ref, name] : subjects.jobs) census.jobs.push_back(ref);
    std::set<std::string_view> found;
    std::optional<JobId> withheld;
    TRY(take_census(subjects.home, census, [&](const pbs::JobStatus& status) {
        const auto& job = status.job;
        for (const auto id : {job.id, job.array_id}) {
            for (const auto& [ref, name] :
                 std::ranges::equal_range(subjects.jobs, id, {}, [](const auto& named) { return named.first.id; })) {
                if (names(ref, status)) found.insert(name);
            }
        }
        if (!is_finished(job.state) || listing.shows_finished() || (job.task && job.array_id != withheld))
            return listing.show(status);
        if (std::exchange(withheld, job.array_id) == job.array_id || flavour == Dialect::Torque) return;
        auto error = pbs::refuse(pbs::Refusal::Finished).error();
        error.what = fmt("{} {}, use -x or -H to obtain historical job information", pbs::id_text(job), error.what);
        complaints.add(std::move(error));
    }));
    for (const auto& [ref, name] : subjects.jobs) {
        if (!found.contains(name)) complaints.add({Fault::UnknownJob}, with_server(subjects.home, name));
    }
    return {};
}

Result<int> list_jobs(const Arguments& arguments, pbs::RecordStyle style, Dialect flavour) {
    Complaints complaints("qstat", flavour);
    const auto subjects = TRY(subjects_of(arguments.operands, complaints));
    JobListing listing(arguments, flavour, std::move(style), subjects.home);
    if (!subjects.jobs.empty()) TRY(show_named(subjects, listing, complaints, flavour));
    if (arguments.operands.empty() || subjects.has_destination) {
        std::set<std::string> seen;
        TRY(take_census(subjects.home, listing.census(), [&](const pbs::JobStatus& status) {
            const auto& job = status.job;
            const auto was_named = [&](const auto& named) { return names(named.first, status); };
            if (!passes_partitions(subjects.queues, job.spec) || std::ranges::any_of(subjects.jobs, was_named)) return;
            if (!subjects.queues.empty()) seen.insert(job.spec.partition_alias);
            // One may have ended since the queue was read.
            if (!is_finished(job.state) || job.task || listing.shows_finished()) listing.show(status);
        }));
        for (const auto& queue : subjects.strange_queues) {
            if (!seen.contains(queue)) complaints.add({Fault::UnknownPartition}, queue);
        }
    }
    TRY(listing.finish());
    return complaints.status();
}

} // namespace

Result<int> qstat(const Words& words, Dialect flavour) {
    const auto arguments = TRY(read_arguments(qstat_usage, qstat_options, words, flavour));
    if (!arguments) return 0;
    using enum pbs::RecordStyle::Format;
    const auto usual = flavour == Dialect::Torque && arguments->has("history") ? Xml
                       : arguments->has("wide") || arguments->has("one-line")  ? Unwrapped
                                                                               : Wrapped;
    auto style = TRY(record_style(*arguments, usual));
    const bool of_queues = arguments->has("queues") || arguments->has("limits");
    if (of_queues && arguments->has("server")) return fail(Fault::Usage, "conflicting options.");
    if (arguments->has("format") && !arguments->has("full")) return fail(Fault::Usage, "-F needs -f");
    if (of_queues) return list_queues(*arguments, std::move(style), flavour);
    if (arguments->has("server")) return list_server(*arguments, std::move(style), flavour);
    return list_jobs(*arguments, std::move(style), flavour);
}

} // namespace stint::cli::pbs_cli
