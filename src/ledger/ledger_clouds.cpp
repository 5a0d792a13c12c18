// The ledger's part in dealings with engines elsewhere.
#include "ledger/ledger.hpp"

#include "protocol/codec.hpp"

namespace stint::ledger {

void Ledger::save_flight(const protocol::Flight& flight) {
    const auto& handover = flight.job.handover;
    const std::int64_t last_id =
        handover.tasks.empty() ? 0 : std::to_underlying(handover.first_id) + handover.tasks.size() - 2;
    write("REPLACE INTO flights VALUES (?, ?, ?)", {flight.name(), last_id, Blob{protocol::encode(flight)}});
}

void Ledger::remove_flight(const std::string& name) { write("DELETE FROM flights WHERE name = ?", {name}); }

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

template <class Record> Result<std::vector<Record>> Ledger::records(std::string_view sql) {
    std::vector<Record> all;
    TRY(database_.run(sql, {}, [&](const Row& row) -> Result<> {
        auto record = protocol::decode<Record>(row.bytes(1));
        if (!record) return database_.damaged(fmt("its record of {} cannot be read", row.bytes(0)));
        all.push_back(std::move(*record));
        return {};
    }));
    return all;
}

Result<std::vector<protocol::Flight>> Ledger::flights() {
    return records<protocol::Flight>("SELECT name, record FROM flights");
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
