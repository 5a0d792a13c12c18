#pragma once

#include "controller/config.hpp"
#include "controller/job_book.hpp"
#include "protocol/channel.hpp"

namespace stint::controller {

// Answers the requests that change nothing. Each gives no reply while the answer is still to come.
class Queries {
public:
    using Answer = Result<std::optional<protocol::Reply>>;

    Queries(JobBook& book, const engines::Engine& engine, const ConfigFile& config)
        : book_(&book), engine_(&engine), config_(&config) {}

    // Sends all but the last part of the list itself.
    Answer list(const protocol::ListJobs& request, protocol::Channel& channel) const;
    Answer operator()(const protocol::History& request) const;
    Answer operator()(const protocol::AwaitStart& request) const;
    Answer operator()(const protocol::AwaitEnd& request) const;
    Answer operator()(const protocol::GetScript& request) const;
    Answer operator()(const protocol::Describe& request) const;
    Answer operator()(const protocol::ListAccounts& request) const;
    Answer operator()(const protocol::Status& request) const;

private:
    [[nodiscard]] std::optional<JobId> first_in_line() const;
    // The reason of a job that waits only for resources, which changes too often to be stored.
    [[nodiscard]] Reason shown_reason(const Job& job, std::optional<JobId> first) const;

    JobBook* book_;
    const engines::Engine* engine_;
    const ConfigFile* config_;
    Instant started_ = os::now();
};

} // namespace stint::controller
