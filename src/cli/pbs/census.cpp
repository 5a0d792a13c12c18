#include "cli/pbs/census.hpp"

#include "cli/jobs.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace stint::cli::pbs_cli {
namespace {

using pbs::JobStatus;

// A queue may be very long, and its records come in no useful order, so they wait here encoded.
struct Packed {
    JobId array_id{};
    JobId id{};
    Reason reason = Reason::None;
    std::string job;
    std::vector<Step> steps;
};

class Gathering {
public:
    Gathering(const protocol::Home& home, const Census& census) : home_(&home), census_(&census), refs_(census.jobs) {
        std::ranges::sort(refs_, {}, &JobRef::id);
    }

    Result<> gather() {
        // The queue knows why a job waits, and is all that a rented node can ask.
        const auto listed = visit_jobs(*home_, {.jobs = refs_}, [&](Job& job) { add_live(job); }, viewer());
        if (!listed && listed.error().fault != Fault::UnknownJob) return std::unexpected(listed.error());
        const bool lacks_some =
            std::ranges::any_of(refs_, [&](const JobRef& ref) { return !live_ids_.contains(ref.id); });
        protocol::History query{.with_steps = census_->with_usage};
        if (census_->look_back && refs_.empty()) query.since = os::now() - *census_->look_back;
        for (const auto& ref : refs_) {
            if (!live_ids_.contains(ref.id) || !ref.tasks.empty()) wanted_.insert(ref.id);
        }
        std::ranges::copy_if(refs_, std::back_inserter(query.jobs),
                             [&](const JobRef& ref) { return wanted_.contains(ref.id); });
        if (refs_.empty() && !query.since) {
            for (const auto id : wanted_) query.jobs.push_back({.id = id});
        }
        if (query.jobs.empty() && !query.since) return {};
        const auto read = visit_history(*home_, query, [&](protocol::Run& run) { add_past(run); }, viewer());
        return read || lacks_some || query.since ? read : Result<>();
    }

    Result<> visit(const std::function<void(const JobStatus&)>& visit) {
        // The ledger's records of an array are taken together, since the array may have moved on since the queue's.
        std::erase_if(live_, [&](const Packed& record) { return past_arrays_.contains(record.array_id); });
        std::ranges::move(past_, std::back_inserter(live_));
        std::ranges::stable_sort(live_, {}, [](const Packed& record) { return std::pair(record.array_id, record.id); });
        for (const auto family : live_ | std::views::chunk_by([](const Packed& left, const Packed& right) {
                                     return left.array_id == right.array_id;
                                 }))
            TRY(visit_family(family, visit));
        return {};
    }

private:
    [[nodiscard]] Viewer viewer() const { return census_->with_files ? Viewer(Dialect::Pbs) : std::nullopt; }

    static Packed pack(const Job& job, std::vector<Step> steps) {
        return {job.array_id, job.id, job.reason, protocol::encode(job), std::move(steps)};
    }

    // Into a record that is reused, since making and moving one costs more than decoding it.
    Result<> unpack(const Packed& record) {
        std::string_view bytes = record.job;
        if (!protocol::decode_from(bytes, status_.job)) return fail(Fault::System, "a job's record cannot be read");
        status_.job.reason = record.reason;
        return {};
    }

    void add_live(const Job& job) {
        if (!refs_.empty()) live_ids_.insert({job.id, job.array_id});
        // Finished subjobs, and what a step that has ended or a rented node has used, are only in the ledger.
        const bool shows_subjobs = job.array && census_->with_subjobs;
        if (shows_subjobs || (census_->with_usage && is_active(job.state) && !job.array)) wanted_.insert(job.array_id);
        if (job.state == State::Pending && (census_->look_back || !refs_.empty() || shows_subjobs))
            waiting_.emplace(job.id, std::pair(job.reason, job.note));
        live_.push_back(pack(job, {}));
    }

    void add_past(protocol::Run& run) {
        auto& job = run.job;
        if (const auto why = waiting_.find(job.id); why != waiting_.end() && job.state == State::Pending)
            std::tie(job.reason, job.note) = why->second;
        past_arrays_.insert(job.array_id);
        past_.push_back(pack(job, std::move(run.steps)));
    }

    // The ledger has the steps that have ended, and a running job's agent the others.
    const JobStatus& status_with(std::vector<Step> steps) {
        const auto& job = status_.job;
        if (census_->with_usage && is_active(job.state) && job.spec.backend().is_local) {
            if (const auto measured = measure_steps(*home_, job.id)) {
                std::erase_if(steps, [](const Step& step) { return !step.ended; });
                std::ranges::copy(measured->steps, std::back_inserter(steps));
            }
        }
        status_.read_steps(steps);
        return status_;
    }

    Result<> visit_family(std::span<const Packed> records, const std::function<void(const JobStatus&)>& visit) {
        auto& job = status_.job;
        TRY(unpack(records.front()));
        if (!job.array) {
            visit(status_with(records.front().steps));
            return {};
        }
        const auto named = std::ranges::equal_range(refs_, job.array_id, {}, &JobRef::id);
        const bool is_whole =
            refs_.empty() || std::ranges::any_of(named, [](const JobRef& ref) { return ref.tasks.empty(); });
        auto array = JobStatus::array_of(job);
        std::vector<std::pair<TaskIndex, const Packed*>> subjobs;
        for (const auto& record : records) {
            TRY(unpack(record));
            array.add_subjobs(job);
            const bool is_named =
                std::ranges::any_of(named, [&](const JobRef& ref) { return !ref.tasks.empty() && ref.covers(job); });
            if (is_whole && !census_->with_subjobs && !is_named) continue;
            narrow_to(job, {named.begin(), named.end()});
            unfold(job, [&](const Job& subjob) { subjobs.emplace_back(subjob.task.value_or(0), &record); });
        }
        if (is_whole) visit(array);
        std::ranges::sort(subjobs);
        for (const auto& [task, record] : subjobs) {
            TRY(unpack(*record));
            job.task = task;
            job.folded = {};
            visit(status_with(record->steps));
        }
        return {};
    }

    const protocol::Home* home_;
    const Census* census_;
    std::vector<JobRef> refs_; // in order
    JobStatus status_;         // the job in hand
    std::vector<Packed> live_;
    std::vector<Packed> past_;
    std::set<JobId> live_ids_;
    std::set<JobId> wanted_; // from the ledger
    std::set<JobId> past_arrays_;
    std::map<JobId, std::pair<Reason, std::string>> waiting_;
};

} // namespace

Result<> take_census(const protocol::Home& home, const Census& census,
                     const std::function<void(const JobStatus&)>& visit) {
    Gathering gathering(home, census);
    TRY(gathering.gather());
    return gathering.visit(visit);
}

bool names(const JobRef& ref, const JobStatus& status) {
    return status.subjobs ? ref.tasks.empty() && ref.id == status.job.array_id : ref.covers(status.job);
}

} // namespace stint::cli::pbs_cli
