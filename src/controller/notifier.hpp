// Tells jobs' owners what they asked to be told. A notification is in the ledger with the change that causes it, and
// is sent after the commit, so it goes out even if the controller dies between the two.
#pragma once

#include "controller/notification_text.hpp"
#include "controller/queries.hpp"

namespace stint::controller {

class Notifier {
public:
    explicit Notifier(const Queries::Sources& sources) : sources_(&sources) {}

    // The controller has no variables of its own with which to find sendmail or a proxy.
    void note_shell(const protocol::Shell& shell, const protocol::Request& request);
    // Why a job that asks to be told of something will not be, if so.
    [[nodiscard]] std::optional<std::string> obstacle(const JobSpec& spec) const;

    // Once a job has been stored. `has_begun` says that it was pending before.
    void observe(const Job& job, bool has_begun, Instant now);
    // Takes up the running jobs, once they are loaded.
    void resume();
    void check_time_limits(Instant now);

    // Starts what is due. Only what has been committed may be.
    void send();
    void watch(os::Poller& poller);
    // Waits a little for what is under way, which the next controller would send again.
    void wind_up();
    [[nodiscard]] bool has_work() const;

private:
    using Channel = Notification::Channel;
    using Sending = std::function<Result<>()>;

    struct Line {
        bool may_have_more = true;
        bool is_busy = false;
        os::Tick next_try;
    };

    void record(const Job& job, Occasion occasion, bool is_of_array, Instant now);
    [[nodiscard]] bool sends_mail(const JobSpec& spec) const;
    [[nodiscard]] const std::string& notify_of(const JobSpec& spec) const;
    [[nodiscard]] Result<JobSummary> summarize(const Notification& notification) const;
    // Empty if, as things turned out, there is nothing to send.
    [[nodiscard]] Result<Sending> prepare(Notification notification) const;
    void send_next(Channel channel, Line& line);

    const Queries::Sources* sources_;
    std::optional<Environment> variables_;
    std::set<JobId> timed_;
    std::map<Channel, Line> lines_{{Channel::Mail, {}}, {Channel::Notify, {}}};
    os::ThreadPool threads_{2};
};

} // namespace stint::controller
