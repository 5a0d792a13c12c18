#include "ledger/ledger.hpp"

#include "core/limits.hpp"
#include "ledger/schema.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::ledger {
namespace {

// The `task` column, which puts an array's records in the order that accounting shows them.
constexpr std::int64_t not_a_task = -1;
constexpr std::int64_t folded_tasks = std::int64_t{1} << 32;

// Long enough to make a request worth its cost, and short enough not to hold up other commands.
constexpr std::int64_t history_page_rows = 2000;

std::int64_t key(JobId id) { return std::to_underlying(id); }
std::int64_t key(Instant instant) { return instant.time_since_epoch().count(); }
std::int64_t key(State state) { return std::to_underlying(state); }
Value key(std::optional<Instant> instant) { return instant ? Value(key(*instant)) : Value(); }
std::int64_t run_key(const Job& job) { return job.restarts; }

std::int64_t task_key(const Job& job) {
    if (job.task) return *job.task;
    return job.folded.empty() ? not_a_task : folded_tasks;
}

} // namespace

Result<Ledger> Ledger::open(const std::string& path) { return Ledger(TRY(open_with_schema(path))); }

void Ledger::write(std::string_view sql, Database::Values values) {
    if (health_ && !database_.in_transaction()) health_ = database_.run("BEGIN");
    if (health_) health_ = database_.run(sql, values);
}

Result<> Ledger::commit() {
    if (health_ && database_.in_transaction()) {
        health_ = database_.run("COMMIT");
        if (health_) database_.tidy_on_close();
    }
    if (database_.in_transaction()) (void)database_.run("ROLLBACK");

    last_standing_.reset();
    return std::exchange(health_, {});
}

void Ledger::save(const Job& job) {
    if (last_standing_ && (last_standing_->first == job.id || last_standing_->first == job.array_id))
        last_standing_.reset();
    write("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
          {key(job.id), key(job.array_id), task_key(job), job.spec.name, key(job.state), key(job.submitted),
           key(job.started), key(job.ended), Blob{protocol::encode(job)}});
}

void Ledger::save_step(const Job& job, const Step& step) {
    write("REPLACE INTO steps VALUES (?, ?, ?, ?)",
          {key(job.id), run_key(job), std::int64_t{std::to_underlying(step.id)}, Blob{protocol::encode(step)}});
}

void Ledger::save_profile(const Job& job, const Profile& profile) {
    write("REPLACE INTO profiles VALUES (?, ?, ?, ?)",
          {key(job.id), run_key(job), profile.host, Blob{protocol::encode(profile)}});
}

void Ledger::save_earlier_run(const Job& job) {
    write("REPLACE INTO earlier_runs VALUES (?, ?, ?)", {key(job.id), run_key(job), Blob{protocol::encode(job)}});
}

void Ledger::save_submission(const Job& job, std::string_view token, std::string_view script) {
    write("INSERT INTO submissions VALUES (?, ?, ?)", {key(job.id), token, Blob{script}});
    write("INSERT OR IGNORE INTO accounts VALUES (?)", {job.spec.account});
}

Result<JobId> Ledger::last_id() {
    return static_cast<JobId>(
        TRY(database_.number("SELECT max(id) FROM (SELECT max(id) AS id FROM jobs WHERE id < ? "
                             "UNION ALL SELECT max(last_id) FROM offers UNION ALL SELECT max(last_id) FROM flights)",
                             {key(limits::first_node_id)}))
            .value_or(0));
}

Result<std::optional<JobId>> Ledger::submitted_as(std::string_view token) {
    const auto id = TRY(database_.number("SELECT id FROM submissions WHERE token = ?", {token}));
    return id.transform([](std::int64_t number) { return static_cast<JobId>(number); });
}

Result<std::optional<std::string>> Ledger::script(JobId array_id) {
    std::optional<std::string> text;
    TRY(database_.run("SELECT script FROM submissions WHERE id = ?", {key(array_id)}, [&](const Row& row) -> Result<> {
        text = row.bytes(0);
        return {};
    }));
    return text;
}

Result<Words> Ledger::accounts() {
    Words names;
    TRY(database_.run("SELECT name FROM accounts", {}, [&](const Row& row) -> Result<> {
        names.emplace_back(row.bytes(0));
        return {};
    }));
    return names;
}

Result<> Ledger::visit(std::string_view sql, Database::Values values, const Visitor& visit) {
    return database_.run(sql, values, [&](const Row& row) -> Result<> {
        auto job = protocol::decode<Job>(row.bytes(1));
        if (!job) return database_.damaged(fmt("job {} cannot be read", row.number(0)));
        visit(std::move(*job));
        return {};
    });
}

Result<> Ledger::visit_unfinished(const Visitor& visit) {
    return this->visit("SELECT id, record FROM jobs WHERE ended IS NULL", {}, visit);
}

Result<> Ledger::visit_finished_since(Instant since, const Visitor& visit) {
    return this->visit("SELECT id, record FROM jobs WHERE ended >= ?", {key(since)}, visit);
}

Result<std::vector<Job>> Ledger::find(const JobRef& ref) {
    std::vector<Job> jobs;
    const auto keep = [&](Job&& job) {
        if (ref.covers(job)) jobs.push_back(std::move(job));
    };
    if (ref.tasks.empty()) {
        TRY(visit("SELECT id, record FROM jobs WHERE id = ?1 OR array_id = ?1", {key(ref.id)}, keep));
    } else {
        constexpr auto sql = "SELECT id, record FROM jobs WHERE array_id = ? AND task BETWEEN ? AND ?";
        TRY(visit(sql, {key(ref.id), std::int64_t{ref.tasks.front()}, std::int64_t{ref.tasks.back()}}, keep));
        if (jobs.size() < ref.tasks.size()) TRY(visit(sql, {key(ref.id), folded_tasks, folded_tasks}, keep));
    }
    return jobs;
}

Result<bool> Ledger::is_array(JobId id) {
    return TRY(database_.number("SELECT 1 FROM jobs WHERE array_id = ? AND task >= 0 LIMIT 1", {key(id)})).has_value();
}

Result<Ledger::Standing> Ledger::standing(JobId id, std::optional<TaskIndex> task) {
    Standing standing;
    if (task) {
        for (const auto& job : TRY(find({.id = id, .tasks = TaskSet::of({*task})}))) {
            standing = {true,
                        job.state != State::Pending,
                        is_finished(job.state),
                        job.state == State::Completed,
                        job.started.value_or(job.ended.value_or(Instant{})),
                        job.started.has_value()};
        }
        return standing;
    }
    if (last_standing_ && last_standing_->first == id) return last_standing_->second;
    TRY(database_.run(
        "SELECT count(*), min(state != ?2), min(ended IS NOT NULL), min(state = ?3), max(coalesce(started, ended)), "
        "count(started) FROM jobs WHERE id = ?1 OR array_id = ?1",
        {key(id), key(State::Pending), key(State::Completed)}, [&](const Row& row) -> Result<> {
            standing = {row.number(0) != 0,
                        row.number(1) != 0,
                        row.number(2) != 0,
                        row.number(3) != 0,
                        Instant(Duration(row.number(4))),
                        row.number(5) != 0};
            return {};
        }));
    last_standing_ = {id, standing};
    return standing;
}

Result<std::vector<Step>> Ledger::steps(const Job& job) {
    std::vector<Step> steps;
    TRY(database_.run("SELECT record FROM steps WHERE job = ? AND run = ? ORDER BY step", {key(job.id), run_key(job)},
                      [&](const Row& row) -> Result<> {
                          auto step = protocol::decode<Step>(row.bytes(0));
                          if (!step) return database_.damaged(fmt("a step of job {} cannot be read", key(job.id)));
                          steps.push_back(std::move(*step));
                          return {};
                      }));
    return steps;
}

Result<std::vector<Profile>> Ledger::profiles(const Job& job) {
    std::vector<Profile> profiles;
    TRY(database_.run("SELECT record FROM profiles WHERE job = ? AND run = ? ORDER BY host",
                      {key(job.id), run_key(job)}, [&](const Row& row) -> Result<> {
                          auto profile = protocol::decode<Profile>(row.bytes(0));
                          if (!profile)
                              return database_.damaged(fmt("a profile of job {} cannot be read", key(job.id)));
                          profiles.push_back(std::move(*profile));
                          return {};
                      }));
    return profiles;
}

Result<> Ledger::add_runs(Job job, const protocol::History& query, std::vector<protocol::Run>& runs) {
    std::vector<Job> records;
    if (query.with_earlier_runs && job.restarts > 0) {
        TRY(visit("SELECT job, record FROM earlier_runs WHERE job = ? ORDER BY run", {key(job.id)},
                  [&](Job&& earlier) { records.push_back(std::move(earlier)); }));
    }
    records.push_back(std::move(job));
    for (auto& record : records) {
        auto its_steps = query.with_steps && record.started ? TRY(steps(record)) : std::vector<Step>{};
        runs.push_back({std::move(record), std::move(its_steps)});
    }
    return {};
}

Result<std::vector<JobId>> Ledger::arrays_of(const std::vector<JobRef>& refs) {
    std::vector<JobId> arrays;
    for (const auto& ref : refs) {
        if (const auto id = TRY(database_.number("SELECT array_id FROM jobs WHERE id = ?", {key(ref.id)}))) {
            arrays.push_back(static_cast<JobId>(*id));
        }
    }
    std::ranges::sort(arrays);
    arrays.erase(std::ranges::unique(arrays).begin(), arrays.end());
    return arrays;
}

Result<protocol::HistoryPage> Ledger::history(const protocol::History& query) {
    const auto since = key(query.since.value_or(Instant{}));
    auto position = query.after.value_or(protocol::HistoryPosition{});
    if (!query.after && query.jobs.empty()) { // skip the history that is older than the question
        position.array_id = static_cast<JobId>(
            TRY(database_.number(
                    "SELECT min(array_id) FROM (SELECT array_id FROM jobs INDEXED BY jobs_by_end WHERE ended >= ? "
                    "UNION ALL SELECT array_id FROM jobs INDEXED BY jobs_by_end WHERE ended IS NULL)",
                    {since}))
                .value_or(0));
        if (position.array_id == JobId{}) return protocol::HistoryPage{};
    }
    auto refs = query.jobs;
    std::ranges::sort(refs, {}, &JobRef::id);
    const auto is_named = [&](const Job& job) {
        const auto by = [&](JobId id) {
            return std::ranges::any_of(std::ranges::equal_range(refs, id, {}, &JobRef::id),
                                       [&](const JobRef& ref) { return ref.covers(job); });
        };
        return (refs.empty() || by(job.id) || by(job.array_id)) &&
               (query.names.empty() || std::ranges::contains(query.names, job.spec.name));
    };

    std::vector<Job> jobs;
    std::int64_t room = history_page_rows;
    const auto read_up_to = [&](JobId last_array) {
        return visit("SELECT id, record FROM jobs INDEXED BY jobs_by_array WHERE (array_id, task, id) > (?, ?, ?) "
                     "AND array_id <= ? AND (ended IS NULL OR ended >= ?) ORDER BY array_id, task, id LIMIT ?",
                     {key(position.array_id), position.task, key(position.id), key(last_array), since, room},
                     [&](Job&& job) {
                         position = {job.array_id, task_key(job), job.id};
                         --room;
                         if (is_named(job)) jobs.push_back(std::move(job));
                     });
    };
    if (refs.empty()) TRY(read_up_to(JobId{std::numeric_limits<std::uint32_t>::max()}));
    for (const auto array_id : TRY(arrays_of(refs))) {
        if (room == 0 || array_id < position.array_id) continue;
        if (array_id > position.array_id) position = {.array_id = array_id};
        TRY(read_up_to(array_id));
    }

    protocol::HistoryPage page;
    for (auto& job : jobs) TRY(add_runs(std::move(job), query, page.runs));
    if (room == 0) page.next = position;
    return page;
}

void Ledger::save_drain(const std::string& node, const std::optional<Drain>& drain) {
    if (drain)
        write("REPLACE INTO drains VALUES (?, ?, ?)", {node, drain->since.time_since_epoch().count(), drain->reason});
    else write("DELETE FROM drains WHERE node = ?", {node});
}

Result<Drains> Ledger::drains() {
    Drains all;
    TRY(database_.run("SELECT node, reason, since FROM drains", {}, [&](const Row& row) -> Result<> {
        all.emplace(row.bytes(0), Drain{std::string(row.bytes(1)), Instant(Duration(row.number(2)))});
        return {};
    }));
    return all;
}

} // namespace stint::ledger
