// Keeps track of the jobs that reached a workspace by other means.
#pragma once

#include "engines/remote/driver.hpp"

namespace stint::engines::remote {

class ForeignWatch {
public:
    // `site` gets the span of history that is known; `on_change` is told when that has grown.
    ForeignWatch(os::ThreadPool& threads, protocol::Site& site, std::string own_prefix, std::function<void()> on_change)
        : threads_(&threads), site_(&site), own_prefix_(std::move(own_prefix)), on_change_(std::move(on_change)) {}

    // An unfinished one.
    void follow(const std::string& name, bool cancel);
    void unfollow(const std::string& name) { followed_.erase(name); }
    // Does it know all that was so at `statuses`, and all jobs from that date? If not, the next poll finds out.
    bool knows(os::Tick statuses, std::optional<Instant> history_from);
    // With `all` false, only the driver's own allocations are asked for.
    void poll(Driver& driver, const SharedBackend& backend, bool all);
    // `on_answer` is called once the service has taken or refused each.
    void cancel_wanted(const SharedBackend& backend, const std::function<void()>& on_answer);
    std::vector<ForeignReport> collect() { return std::exchange(reports_, {}); }

private:
    struct Followed {
        bool cancel = false;
        bool asked = false;
    };

    void take(std::vector<ServiceJob> jobs);

    os::ThreadPool* threads_;
    protocol::Site* site_;
    std::string own_prefix_;
    std::function<void()> on_change_;
    os::Tick polled_all_;
    os::Tick polled_history_;
    std::optional<Instant> history_wanted_;
    std::map<std::string, Followed> followed_;
    std::vector<ForeignReport> reports_;
};

} // namespace stint::engines::remote
