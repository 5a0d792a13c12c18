#pragma once

#include "core/job.hpp"
#include "manage/verbs.hpp"
#include "protocol/home.hpp"

namespace stint::manage {

// The doctor's jobs and their folder. Unless --keep, both go with it.
class TrialJobs {
public:
    TrialJobs(const protocol::Home& home, const Arguments& arguments) : home_(&home), arguments_(&arguments) {}
    TrialJobs(const TrialJobs&) = delete;
    TrialJobs& operator=(const TrialJobs&) = delete;
    ~TrialJobs();

    Result<> make_folder(const std::string& place);
    [[nodiscard]] const std::string& folder() const { return folder_; }
    // Trimmed, and empty if there is none.
    [[nodiscard]] std::string file(std::string_view name) const;

    [[nodiscard]] bool would_take(const Words& options) const;
    // The rest is about the latest job.
    Result<JobId> submit(const Words& options, std::string_view script);
    // Gives it once `condition` holds, or it has ended.
    [[nodiscard]] Result<Job> await(const std::function<bool(const Job&)>& condition = {}) const;
    [[nodiscard]] Result<> signal() const;

private:
    [[nodiscard]] Result<std::string> sbatch(const Words& options, std::string_view script) const;

    const protocol::Home* home_;
    const Arguments* arguments_;
    std::string folder_;
    JobId id_{};
};

} // namespace stint::manage
