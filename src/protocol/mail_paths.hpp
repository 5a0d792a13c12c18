// Where one identity's mail from one ledger is kept in a store. Nodes cannot delete, so the controller does.
//
//   queues/QUEUE/OFFER.open           an Offer that any worker of the queue may claim
//   queues/QUEUE/OFFER.standby        one that they claim only if the controller does not answer
//   queues/QUEUE/OFFER.claim.SHARE    the name of the worker that has the share; only one can create it
//   queues/QUEUE/OFFER.end.SHARE      the share's last ShareJournal
//   queues/QUEUE/orders               QueueOrders
//   queues/QUEUE/version              changes when any of those does, since reading costs less than listing
//   offers/OFFER/job                  an Offer for its own allocation
//   offers/OFFER/claims/              as in a queue, for an offer that was never listed there
//   offers/OFFER/orders/NUMBER        Orders, from 1 with no gap
//   offers/OFFER/journal.SHARE        a ShareJournal
//   offers/OFFER/children/SHARE/      a ChildResult of each job that the share has submitted
//   offers/OFFER/replies/, tunnels/   for commands in the job, and for those that reach into it
//   allocations/NAME/control/         the Manifest, and `stop` once no more workers are to start
//   allocations/NAME/lives/           one for each start of a worker
//   allocations/NAME/current.WORKER   what its first node runs, for the others
//   ids/FIRST                         how many ids from there on a job has taken
//   news/NAME/                        reports and requests, where release 0.1.0's nodes put theirs too; removed once
//                                     they are in the ledger and on disk
#pragma once

#include "protocol/mail.hpp"

namespace stint::protocol {

struct ReportName {
    enum class Kind : std::uint8_t { Output, State, Worker, Request };

    std::uint32_t source = 0; // a share, or a worker of an allocation
    std::uint32_t life = 0;
    std::uint32_t number = 0;
    Kind kind = Kind::Output;

    static std::optional<ReportName> parse(std::string_view name);
    [[nodiscard]] std::string text() const;
    auto operator<=>(const ReportName&) const = default;
};

// A name in a queue, or among an offer's claims.
struct QueueEntry {
    enum class Kind : std::uint8_t { Open, Standby, Claim, End };

    std::string_view offer;
    Kind kind = Kind::Open;
    std::uint32_t share = 0;

    static std::optional<QueueEntry> parse(std::string_view blob);
};

struct WorkerId {
    std::string allocation;
    std::uint32_t index = 0;

    static WorkerId parse(std::string_view text);
    [[nodiscard]] std::string text() const { return fmt("{}_{}", allocation, index); }
    auto operator<=>(const WorkerId&) const = default;
};

struct MailPaths {
    std::string root;

    [[nodiscard]] std::string queue(std::string_view key) const { return fmt("{}queues/{}/", root, key); }
    [[nodiscard]] std::string queue_version(std::string_view key) const { return queue(key) + "version"; }
    [[nodiscard]] std::string queue_orders(std::string_view key) const { return queue(key) + "orders"; }
    [[nodiscard]] std::string offer(std::string_view name) const { return fmt("{}offers/{}/", root, name); }
    [[nodiscard]] std::string open(const OfferKey& key) const { return queue(key.queue) + key.name + ".open"; }
    [[nodiscard]] std::string standby(const OfferKey& key) const { return queue(key.queue) + key.name + ".standby"; }
    [[nodiscard]] std::string reserved(const OfferKey& key) const { return offer(key.name) + "job"; }
    [[nodiscard]] std::string claims(const OfferKey& key) const {
        return key.is_listed ? queue(key.queue) : offer(key.name) + "claims/";
    }
    [[nodiscard]] std::string claim(const OfferKey& key, std::uint32_t share) const {
        return fmt("{}{}.claim.{}", claims(key), key.name, share);
    }
    [[nodiscard]] std::string end(const OfferKey& key, std::uint32_t share) const {
        return fmt("{}{}.end.{}", claims(key), key.name, share);
    }
    static std::string orders_in(std::string_view folder, std::uint64_t number) {
        return fmt("{}orders/{:020}", folder, number);
    }
    [[nodiscard]] std::string journal(std::string_view name, std::uint32_t share) const {
        return fmt("{}journal.{}", offer(name), share);
    }
    [[nodiscard]] std::string children(std::string_view name, std::uint32_t share) const {
        return fmt("{}children/{}/", offer(name), share);
    }
    [[nodiscard]] std::string reply(std::string_view name, std::string_view word) const {
        return fmt("{}replies/{}", offer(name), word);
    }
    [[nodiscard]] std::string tunnel(std::string_view name, std::string_view word, std::string_view way) const {
        return fmt("{}tunnels/{}.{}.", offer(name), word, way);
    }
    [[nodiscard]] std::string allocation(std::string_view name) const { return fmt("{}allocations/{}/", root, name); }
    [[nodiscard]] std::string control(std::string_view name) const { return allocation(name) + "control/"; }
    [[nodiscard]] std::string manifest(std::string_view name) const { return control(name) + "manifest"; }
    [[nodiscard]] std::string stop(std::string_view name) const { return control(name) + "stop"; }
    [[nodiscard]] std::string lives(std::string_view name) const { return allocation(name) + "lives/"; }
    [[nodiscard]] std::string ids(JobId first) const { return fmt("{}ids/{}", root, to_string(first)); }
    // All are under one prefix, so that one request finds them.
    [[nodiscard]] std::string reports() const { return root + "news/"; }
    [[nodiscard]] std::string report(std::string_view name, const ReportName& report) const {
        return fmt("{}{}/{}", reports(), name, report.text());
    }
};

// stint-LEDGER-ID-TIME. `like` is any name from the same ledger, or its first two parts.
std::string offer_name(std::string_view like, JobId id, Instant now);
Instant time_of_offer(std::string_view name);

} // namespace stint::protocol
