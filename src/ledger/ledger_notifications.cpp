// What is still to be told to jobs' owners. A row stays once it has been, so that nothing is told twice.
#include "ledger/ledger.hpp"

#include "protocol/codec.hpp"

namespace stint::ledger {

void Ledger::save_notification(const Notification& notification) {
    write("INSERT OR IGNORE INTO notifications VALUES (?, ?, ?, ?)",
          {notification.key(), std::int64_t{std::to_underlying(notification.channel)},
           notification.happened.time_since_epoch().count(), Blob{protocol::encode(notification)}});
}

void Ledger::mark_sent(const Notification& notification) {
    write("UPDATE notifications SET record = NULL WHERE key = ? AND channel = ?",
          {notification.key(), std::int64_t{std::to_underlying(notification.channel)}});
}

Result<std::optional<Notification>> Ledger::first_unsent(Notification::Channel channel) {
    std::optional<Notification> first;
    TRY(database_.run(
        "SELECT record FROM notifications WHERE channel = ? AND record IS NOT NULL ORDER BY happened, rowid LIMIT 1",
        {std::int64_t{std::to_underlying(channel)}}, [&](const Row& row) -> Result<> {
            first = protocol::decode<Notification>(row.bytes(0));
            return first ? Result<>() : database_.damaged("a notification cannot be read");
        }));
    return first;
}

} // namespace stint::ledger
