#include "ledger/ledger.hpp"

namespace stint::ledger {
namespace {

// Few enough not to hold up a command.
constexpr std::int64_t page_rows = 500;

} // namespace

Result<std::optional<JobId>> Ledger::prune(Instant ended_before, JobId after) {
    std::vector<std::int64_t> expired;
    std::optional<JobId> last_old;
    TRY(database_.run("SELECT id, (SELECT min(submitted) < ?1 FROM jobs WHERE array_id = page.id), "
                      "NOT EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_by_array "
                      "            WHERE array_id = page.id AND (ended IS NULL OR ended >= ?1)) "
                      "FROM submissions AS page WHERE id > ?2 ORDER BY id LIMIT ?3",
                      {ended_before.time_since_epoch().count(), std::int64_t{std::to_underlying(after)}, page_rows},
                      [&](const Row& row) -> Result<> {
                          if (row.number(1) != 0) last_old = static_cast<JobId>(row.number(0));
                          if (row.number(2) != 0) expired.push_back(row.number(0));
                          return {};
                      }));
    for (const auto id : expired) {
        write("DELETE FROM profiles WHERE job IN (SELECT id FROM jobs WHERE array_id = ?)", {id});
        write("DELETE FROM submissions WHERE id = ?", {id});
    }
    if (!expired.empty())
        write("DELETE FROM notifications WHERE record IS NULL AND happened < ?",
              {ended_before.time_since_epoch().count()});
    return last_old;
}

} // namespace stint::ledger
