#pragma once

#include "controller/dispatcher.hpp"

namespace stint::controller {

// Hands ready jobs over to the engines elsewhere, and brings word of them back to the ledger. Like the dispatcher, it
// only records during a turn, and lets the engines act once that is on disk.
class Courier {
public:
    Courier(JobBook& book, Dispatcher& dispatcher, Clouds& clouds, const Spool& spool, const ConfigFile& config)
        : book_(&book), dispatcher_(&dispatcher), clouds_(&clouds), spool_(&spool), config_(&config) {}

    // Takes up where the last controller left off.
    Result<> resume(const std::string& state_folder);
    void take_reports(Instant now);
    void hand_over(Instant now);
    // If the commit failed, the reports are kept and taken again.
    void conclude(bool committed);
    // Keeps up with others' jobs that ours wait for. True if there are any.
    bool follow_awaited();

private:
    // What has been collected from an engine, and is not yet on disk.
    struct Tray {
        std::vector<engines::remote::FlightReport> reports;
        std::vector<Sighting> strangers;
        std::map<std::string, Error> refusals;
        std::set<std::string> changed_flights;
        bool site_changed = false;
    };

    [[nodiscard]] bool has_room_for(const Job& job) const;
    [[nodiscard]] std::uint32_t umask_of(const Job& job) const;
    void send(Job job, RemoteEngine& engine, const Partition& partition, Instant now);
    void take_report(const protocol::Flight& flight, engines::remote::FlightReport& report, Instant now);
    void take_member(const protocol::Flight& flight, const std::string& run, protocol::MemberNews& news, Instant now);
    void complete(const protocol::Flight& flight, const Job& job, const Outcome& outcome, Instant now);
    void await_delivery(const protocol::Flight& flight, const Job& job, const Completion& completion, Instant now);
    void take_delivery(const protocol::Flight& flight, std::uint32_t trial, Instant now);
    void take_ending(const protocol::Flight& flight, JobId id, const engines::remote::Ending& ending, Instant now);
    void direct(const std::string& name, const CloudSpec& owner);

    JobBook* book_;
    Dispatcher* dispatcher_;
    Clouds* clouds_;
    const Spool* spool_;
    const ConfigFile* config_;
    std::map<RemoteEngine*, Tray> trays_;
    std::vector<protocol::Flight> new_flights_;
};

} // namespace stint::controller
