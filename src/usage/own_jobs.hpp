// The ledger's jobs. Those on Azure ML are runs of their workspace too, which knows how long the nodes were held,
// while the ledger knows who shared them, how each ended and what it used. So they wait here for their run.
#pragma once

#include "core/job.hpp"
#include "protocol/remote_records.hpp"
#include "usage/rates.hpp"
#include "usage/tally.hpp"

namespace stint::usage {

class OwnJobs {
public:
    OwnJobs(Tally& tally, Instant now) : tally_(&tally), now_(now) {}

    // `machine` is its partition's, for a job with no lease.
    void add(const Job& job, const MachineKind& machine, const Tariff& tariff);
    // Its idle time is charged apart from its jobs.
    void add(const protocol::WorkerUse& worker, const Tariff& tariff);
    // If the run held nodes for jobs of ours, shares its charge among them, and gives it their labels.
    bool share_out(const std::string& workspace, const std::string& run, Charge& charge);
    // Charges those whose runs never came.
    void finish();

private:
    struct Member {
        Fate fate = Fate::Completed;
        Instant from;
        Instant to;
        double nodes = 0;
        Totals energy;
        std::string account;
        std::string name;
    };
    struct Holding {
        ByLabel<std::string> labels;
        Rates rates;
        std::vector<Member> members;
        std::vector<Member> idle_spells;
    };

    void charge(const Holding& holding, const Member& member, double node_hours, Sweep* sweep = nullptr) const;

    // Gives their node hours.
    double charge_idle(Holding& holding, Sweep* sweep = nullptr) const;

    Tally* tally_;
    Instant now_;
    std::map<std::string, std::map<std::string, Holding>> holdings_; // by workspace, and then by run
};

} // namespace stint::usage
