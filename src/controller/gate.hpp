#pragma once

#include "controller/clouds.hpp"
#include "controller/job_book.hpp"
#include "controller/site_setup.hpp"
#include "controller/transfers.hpp"

namespace stint::controller {

// One request on its way through the gate.
struct Passage {
    os::Tick asked = os::tick();
    Target target;
    std::optional<Result<engines::remote::Credentials>> credentials; // for a cluster elsewhere
    engines::remote::Credentials host_credentials;
    std::optional<HookPlace> hooks; // until the job has been given what is there
    std::shared_ptr<Transfer> transfer;
    std::vector<protocol::Notice> notices; // to be sent ahead of the answer
};

// Holds a request back until its cluster has said what it needs, or has failed to. A listing then goes ahead
// on what the ledger has, and says so; a submission with credentials that Azure turns away does not.
class Gate {
public:
    Gate(JobBook& book, Clouds& clouds, const ConfigFile& config, std::string state_folder)
        : book_(&book), clouds_(&clouds), config_(&config), state_folder_(std::move(state_folder)) {}

    Result<Passage> enter(const protocol::Shell& shell, const protocol::Request& request);
    // False while it must wait. A submission is given what its workspace keeps for every job.
    Result<bool> pass(Passage& passage, protocol::Request& request);

private:
    [[nodiscard]] engines::remote::Freshness needs_of(const Passage& passage, const protocol::Request& request) const;
    Result<bool> await_own_cluster(Passage& passage, const protocol::Request& request);
    void note_host(Passage& passage, const protocol::Shell& shell);
    bool await_host(const Passage& passage);
    bool await_named_jobs(Passage& passage, const protocol::Request& request);
    Result<bool> await_site_setup(Passage& passage, protocol::Submit& submit);
    Result<bool> await_folder(Passage& passage, const protocol::Submit& submit);
    Result<bool> await_results(Passage& passage, const protocol::Fetch& fetch);

    JobBook* book_;
    Clouds* clouds_;
    const ConfigFile* config_;
    std::string state_folder_;
    SiteSetups site_setups_{state_folder_ + "/sites"};
    std::map<const RemoteEngine*, os::Tick> host_asked_;
};

} // namespace stint::controller
