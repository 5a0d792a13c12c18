// Our copy of one workspace's run history. It is apart from the ledger, which only the controller may open.
#pragma once

#include "azure/history.hpp"
#include "ledger/database.hpp"
#include "usage/catalog.hpp"

namespace stint::usage {

using azure::PastRun;

struct StoredExperiment {
    std::int64_t key = 0;
    azure::Experiment experiment;
    std::optional<Instant> known_until; // every run that was created before then is stored
    bool is_due = false;                // the last sync has not read it to its end
    bool is_deleted = false;
};

// Each change is whole or absent, however the program ends.
class Store {
public:
    using RunVisitor = std::function<void(std::int64_t experiment, const PastRun& run)>;

    // Has the file to itself. If another has it, calls `on_wait` and waits.
    static Result<Store> open(const std::string& path, const std::function<void()>& on_wait);

    // When the experiments were last listed; absent if they never were.
    Result<std::optional<Instant>> synced();
    Result<Catalog> catalog();
    Result<std::vector<StoredExperiment>> experiments();
    Result<std::vector<PastRun>> unfinished_runs(const StoredExperiment& experiment);
    Result<> visit_containers(const RunVisitor& visit);
    Result<> visit_runs(const RunVisitor& visit);

    Result<> save_catalog(const Catalog& catalog);
    // Makes them all due. Any other has been deleted, and its runs are kept.
    Result<> begin_sync(const std::vector<azure::Experiment>& listed, Instant now);
    Result<> save(const StoredExperiment& experiment, std::span<const PastRun> runs);

private:
    Store(os::Fd lock, ledger::Database database) : lock_(std::move(lock)), database_(std::move(database)) {}
    Result<> in_transaction(const std::function<Result<>()>& work);
    Result<> visit(std::string_view sql, ledger::Database::Values values, const RunVisitor& visit);

    os::Fd lock_;
    ledger::Database database_;
};

} // namespace stint::usage
