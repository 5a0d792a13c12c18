#include "cli/lsf/job_search.hpp"

namespace stint::cli::lsf_shared {
namespace {

class StateChoice {
public:
    explicit StateChoice(const lsf::Arguments& arguments)
        : running_(arguments.has("r")), pending_(arguments.last_of({"p", "p0", "p1", "p2", "p3"}) != nullptr),
          suspended_(arguments.has("s")), done_(arguments.has("d")), exited_(arguments.has("e")),
          all_(arguments.has("a") || (arguments.last_of({"C", "D", "S"}) != nullptr &&
                                      !(running_ || pending_ || suspended_ || done_ || exited_))) {}

    [[nodiscard]] bool names_finished() const { return all_ || done_ || exited_; }

    [[nodiscard]] bool admits(const Job& job) const {
        if (all_ || !(running_ || pending_ || suspended_ || done_ || exited_)) return true;
        if (is_finished(job.state)) return done_ || (exited_ && job.state != State::Completed);
        return (suspended_ && lsf::is_suspended(job)) || (pending_ && job.state == State::Pending) ||
               (running_ && lsf::status_name(job) == "RUN");
    }

private:
    bool running_;
    bool pending_;
    bool suspended_;
    bool done_;
    bool exited_;
    bool all_;
};

// The ledger has a running job's figures only if it is on a rented node.
std::vector<std::int32_t> measure(const protocol::Home& home, protocol::Run& run) {
    if (!is_active(run.job.state) || !run.job.spec.backend().is_local) return {};
    auto measured = measure_steps(home, run.job.id);
    if (!measured) return {};
    auto& [steps, by_step] = *measured;
    std::erase_if(run.steps, [](const Step& step) { return !step.ended; });
    std::ranges::move(steps, std::back_inserter(run.steps));
    std::vector<std::int32_t> pids;
    for (const auto& some : by_step) pids.insert(pids.end(), some.begin(), some.end());
    return pids;
}

} // namespace

Result<Words> search_jobs(const Search& search, const std::function<void(Job&, const lsf::JobEntry&)>& visit) {
    const auto& arguments = *search.arguments;
    const auto home = TRY(home_for(arguments));
    const auto filter = TRY(JobFilter::from(arguments, true));
    const StateChoice states(arguments);
    const auto viewer = search.needs_files ? Viewer(Dialect::Lsf) : std::nullopt;
    std::vector<JobRef> refs;
    std::multimap<JobId, std::size_t> unseen; // places among the operands
    for (const auto& word : arguments.operands) {
        refs.push_back(TRY(find_job(home, word)));
        unseen.emplace(refs.back().id, refs.size() - 1);
    }
    // To LSF, 0 is every job.
    if (unseen.contains(JobId{})) {
        refs.clear();
        unseen.clear();
    }
    const auto now = os::now();
    const auto offer = [&](Job& job, std::span<const Step> steps, std::span<const std::int32_t> pids) {
        for (const auto id : {job.id, job.array_id}) {
            for (auto [entry, end] = unseen.equal_range(id); entry != end;)
                entry = refs[entry->second].covers(job) ? unseen.erase(entry) : std::next(entry);
        }
        narrow_to(job, refs);
        if (states.admits(job) && filter.admits(job)) visit(job, {&job, steps, pids, now});
    };

    // The queue says why a job waits. The ledger has what has finished, and what each job used.
    const bool needs_ledger = search.needs_usage || (refs.empty() && states.names_finished());
    std::vector<Job> named;
    std::map<JobId, std::pair<Reason, std::string>> reasons;
    const auto take_queued = [&](Job& job) {
        if (refs.empty() && !needs_ledger) return offer(job, {}, {});
        if (job.state == State::Pending) reasons[job.id] = {job.reason, job.note};
        if (!needs_ledger && !job.array) named.push_back(job);
    };
    if (const auto listed = visit_jobs(home, {.jobs = refs}, take_queued, viewer);
        !listed && listed.error().fault != Fault::UnknownJob)
        return std::unexpected(listed.error());
    if (!needs_ledger && named.size() == refs.size()) {
        for (auto& job : named) offer(job, {}, {});
        return Words{};
    }

    const auto take_recorded = [&](protocol::Run& run) {
        auto& job = run.job;
        if (refs.empty() && is_finished(job.state) && !states.names_finished()) return;
        if (const auto known = reasons.find(job.id); known != reasons.end() && job.state == State::Pending)
            std::tie(job.reason, job.note) = known->second;
        const auto pids = search.needs_usage ? measure(home, run) : std::vector<std::int32_t>{};
        offer(job, run.steps, pids);
    };
    const auto since = !refs.empty() ? std::nullopt : states.names_finished() ? search.finished_since : now;
    TRY(visit_history(home, {.jobs = refs, .since = since, .with_steps = search.needs_usage}, take_recorded, viewer));
    Words missing;
    for (const auto& [id, place] : unseen) missing.push_back(arguments.operands[place]);
    return missing;
}

} // namespace stint::cli::lsf_shared
