#pragma once

#include "controller/engines.hpp"
#include "controller/job_table.hpp"
#include "controller/site_setup.hpp"
#include "controller/transfers.hpp"

namespace stint::controller {

// `stint compute` writes this file in the state folder, after which no older list of computes will do.
inline constexpr std::string_view computes_changed_mark = "computes-changed";

// What is known about one request, and what it has waited for.
struct RequestContext {
    os::Tick asked = os::tick();
    Target target;
    std::optional<Result<engines::remote::Credentials>> credentials; // for a cluster elsewhere
    engines::remote::Credentials host_credentials;
    std::optional<HookPlace> hooks; // until the job has been given what is there
    std::shared_ptr<Transfer> transfer;
    std::shared_ptr<Transfer> software_transfer;
    bool has_software = false;
    std::vector<protocol::Notice> notices; // to be sent ahead of the answer
};

// Holds a request back until its cluster has said what it needs, or has failed to. A listing then goes ahead
// on what the ledger has, and says so; a submission with credentials that Azure turns away does not.
class Preparation {
public:
    Preparation(JobTable& jobs, Engines& engines, const ConfigFile& config, std::string state_folder)
        : jobs_(&jobs), engines_(&engines), config_(&config), state_folder_(std::move(state_folder)) {}

    Result<RequestContext> enter(const protocol::Shell& shell, const protocol::Request& request);
    // False while it must wait. A submission is given what its workspace keeps for every job.
    Result<bool> pass(RequestContext& context, protocol::Request& request);

private:
    [[nodiscard]] engines::remote::Freshness needs_of(const RequestContext& context,
                                                      const protocol::Request& request) const;
    Result<bool> await_own_cluster(RequestContext& context, const protocol::Request& request);
    void note_host(RequestContext& context, const protocol::Shell& shell);
    bool await_host(const RequestContext& context);
    bool await_named_jobs(RequestContext& context, const protocol::Request& request);
    Result<bool> await_site_setup(RequestContext& context, protocol::Submit& submit);
    Result<bool> await_folder(RequestContext& context, const protocol::Submit& submit);
    Result<bool> await_results(RequestContext& context, const protocol::Fetch& fetch);

    JobTable* jobs_;
    Engines* engines_;
    const ConfigFile* config_;
    std::string state_folder_;
    SiteSetups site_setups_{state_folder_ + "/sites"};
    std::map<const RemoteEngine*, os::Tick> host_asked_;
};

} // namespace stint::controller
