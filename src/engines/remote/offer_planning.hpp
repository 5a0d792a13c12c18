// Which jobs are offered to workers, and on what terms.
#pragma once

#include "engines/remote/offers.hpp"

namespace stint::engines::remote {

// The offers of a job's backend, with those that have been taken in this turn.
struct KnownOffers {
    const Offers* recorded;
    const std::vector<protocol::OfferRecord>* taken;

    [[nodiscard]] const protocol::OfferRecord* find(const std::string& name) const;
};

// Absent if it must wait here.
std::optional<Queueing> plan_offer(const Job& job, const Partition& partition, Host& host, const KnownOffers& offers);
// For a job that has been handed over so.
protocol::OfferRecord make_offer(const Job& job, const Partition& partition, Host& host, const KnownOffers& offers);
// For one that a node has offered. `job` is as the ledger has it.
protocol::OfferRecord adopt_offer(const Job& job, const protocol::Offer& offer, Host& host);

} // namespace stint::engines::remote
