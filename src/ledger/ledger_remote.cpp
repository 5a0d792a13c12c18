// The ledger's part in dealings with engines elsewhere.
#include "ledger/ledger.hpp"

#include "core/limits.hpp"
#include "protocol/codec.hpp"

namespace stint::ledger {

void Ledger::save_offer(const protocol::OfferRecord& offer) {
    const auto& handover = offer.job.handover;
    const std::int64_t last_id = handover.tasks.empty() || handover.first_id >= limits::first_node_id
                                     ? 0
                                     : std::to_underlying(handover.first_id) + handover.tasks.size() - 2;
    write("REPLACE INTO offers VALUES (?, ?, ?)", {offer.name(), last_id, Blob{protocol::encode(offer)}});
}

void Ledger::remove_offer(const std::string& name) { write("DELETE FROM offers WHERE name = ?", {name}); }

void Ledger::save_allocation(const protocol::AllocationRecord& allocation) {
    write("REPLACE INTO allocations VALUES (?, ?)", {allocation.name, Blob{protocol::encode(allocation)}});
}

void Ledger::remove_allocation(const std::string& name) { write("DELETE FROM allocations WHERE name = ?", {name}); }

void Ledger::save_worker(const protocol::WorkerUse& worker) {
    write("REPLACE INTO workers VALUES (?, ?, ?, ?, ?, ?)",
          {worker.worker, std::int64_t{worker.life}, worker.workspace, worker.ended.time_since_epoch().count(),
           worker.cost().millionths, Blob{protocol::encode(worker)}});
}

Result<Words> Ledger::take_first_form_records() {
    Words all;
    TRY(database_.run("SELECT record FROM flights", {}, [&](const Row& row) -> Result<> {
        all.emplace_back(row.bytes(0));
        return {};
    }));
    if (!all.empty()) write("DELETE FROM flights", {});
    return all;
}

void Ledger::save_engine_name(const Job& job) {
    const std::int64_t id = std::to_underlying(job.folded.empty() ? job.id : job.array_id);
    write("REPLACE INTO engine_names VALUES (?, ?, ?)", {job.handover.name, job.spec.cloud.workspace, id});
}

void Ledger::save_site(const protocol::Site& site) {
    write("REPLACE INTO sites VALUES (?, ?, ?)", {site.workspace, site.identity, Blob{protocol::encode(site)}});
}

Result<std::string> Ledger::own_word() {
    std::string word;
    TRY(database_.run("SELECT word FROM own_word", {}, [&](const Row& row) -> Result<> {
        word = row.bytes(0);
        return {};
    }));
    return word;
}

template <class Record> Result<std::vector<Record>> Ledger::records(std::string_view sql, Database::Values values) {
    std::vector<Record> all;
    TRY(database_.run(sql, values, [&](const Row& row) -> Result<> {
        auto record = protocol::decode<Record>(row.bytes(1));
        if (!record) return database_.damaged(fmt("its record of {} cannot be read", row.bytes(0)));
        all.push_back(std::move(*record));
        return {};
    }));
    return all;
}

Result<std::vector<protocol::OfferRecord>> Ledger::offers() {
    return records<protocol::OfferRecord>("SELECT name, record FROM offers");
}

Result<std::vector<protocol::AllocationRecord>> Ledger::allocations() {
    return records<protocol::AllocationRecord>("SELECT name, record FROM allocations");
}

Result<std::vector<protocol::WorkerUse>> Ledger::workers_since(Instant ended) {
    return records<protocol::WorkerUse>("SELECT name, record FROM workers WHERE ended >= ?",
                                        {ended.time_since_epoch().count()});
}

Result<Money> Ledger::cost_of_workers(const std::string& workspace, Instant ended_since) {
    return Money{TRY(database_.number("SELECT coalesce(sum(cost), 0) FROM workers WHERE ended >= ? AND workspace = ?",
                                      {ended_since.time_since_epoch().count(), workspace}))
                     .value_or(0)};
}

Result<std::vector<protocol::Site>> Ledger::sites() {
    return records<protocol::Site>("SELECT identity, record FROM sites");
}

Result<std::optional<JobId>> Ledger::named(const std::string& name, const std::string& workspace) {
    const auto id = TRY(
        database_.number("SELECT job FROM engine_names WHERE name = ?1 AND ?2 IN ('', workspace)", {name, workspace}));
    return id.transform([](std::int64_t number) { return static_cast<JobId>(number); });
}

} // namespace stint::ledger
