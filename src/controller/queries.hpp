#pragma once

#include "controller/preparation.hpp"
#include "engines/local/local_engine.hpp"
#include "protocol/channel.hpp"

namespace stint::controller {

// Answers one request that changes nothing. Each gives no reply while the answer is still to come.
class Queries {
public:
    using Answer = Result<std::optional<protocol::Reply>>;
    struct Sources {
        JobTable* jobs = nullptr;
        const engines::local::LocalEngine* engine = nullptr;
        const Engines* engines = nullptr;
        const ConfigFile* config = nullptr;
        Instant started = os::now();
    };

    // `channel` is for the parts of a long answer that come before the last.
    Queries(const Sources& sources, const RequestContext& context, protocol::Channel& channel)
        : jobs_(sources.jobs), sources_(&sources), context_(&context), channel_(&channel) {}

    Answer operator()(const protocol::ListJobs& request) const;
    Answer operator()(const protocol::History& request) const;
    Answer operator()(const protocol::AwaitStart& request) const;
    Answer operator()(const protocol::AwaitHandover& request) const;
    Answer operator()(const protocol::AwaitEnd& request) const;
    // The request keeps what has been settled so far.
    Answer operator()(protocol::AwaitCondition& request) const;
    Answer operator()(const protocol::Locate& request) const;
    Answer operator()(const protocol::GetScript& request) const;
    Answer operator()(const protocol::GetProfiles& request) const;
    Answer operator()(const protocol::Fetch& request) const;
    Answer operator()(const protocol::Describe& request) const;
    Answer operator()(const protocol::ListAccounts& request) const;
    Answer operator()(const protocol::Status& request) const;
    Answer operator()(const protocol::OpenTunnel& request) const;
    Answer operator()(const protocol::ListWorkers& request) const;

private:
    [[nodiscard]] const ClusterConfig& settings() const {
        return sources_->config->settings().of(context_->target.cluster);
    }
    [[nodiscard]] std::optional<JobId> first_in_line() const;
    // The reason of a job that waits only for resources, which changes too often to be stored.
    [[nodiscard]] Reason shown_reason(const Job& job, std::optional<JobId> first) const;
    // The same for a job of a workspace, with Azure's own words as its note.
    [[nodiscard]] Job explained(Job job) const;
    [[nodiscard]] Result<Job> job_with_id(JobId id) const;

    JobTable* jobs_;
    const Sources* sources_;
    const RequestContext* context_;
    protocol::Channel* channel_;
};

} // namespace stint::controller
