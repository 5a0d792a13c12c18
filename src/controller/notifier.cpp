#include "controller/notifier.hpp"

#include "azure/http.hpp"
#include "controller/costs.hpp"
#include "dialects/common/exports.hpp"
#include "os/capture.hpp"
#include "os/files.hpp"
#include "os/log.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

constexpr auto sending_limit = Seconds(60);
constexpr auto resending_delay = Seconds(30);
constexpr auto resending_window = std::chrono::days(1);
constexpr auto farewell_patience = Seconds(10);
constexpr std::string_view sender_variables = "PATH HOME DISPLAY DBUS_SESSION_BUS_ADDRESS SSL_CERT_FILE CURL_CA_BUNDLE "
                                              "REQUESTS_CA_BUNDLE https_proxy HTTPS_PROXY no_proxy NO_PROXY";

std::optional<std::string> find_sendmail(const Environment& variables) {
    return os::find_program("sendmail", lookup(variables, "PATH").value_or("") + ":/usr/sbin:/usr/lib", "/");
}

Result<> feed_program(Words arguments, Environment variables, const std::string& input) {
    os::Command command{
        .program = arguments[0], .arguments = std::move(arguments), .inheritance = {std::move(variables)}};
    if (const auto home = lookup(command.inheritance.environment, "HOME"); home && os::exists(*home))
        command.directory = *home;
    const auto said = TRY(os::capture(std::move(command), sending_limit, input));
    if (said.exit.value_or(ExitStatus{}).ok()) return {};
    return fail(Fault::Refused, fmt("the command exited with {}: {}", said.exit.value_or(ExitStatus{}).shell_code(),
                                    azure::safe_tail(said.errors)));
}

} // namespace

void Notifier::note_shell(const protocol::Shell& shell, const protocol::Request& request) {
    const auto* const submit = std::get_if<protocol::Submit>(&request);
    if (variables_ && (submit == nullptr || submit->spec.mail_events.empty())) return;
    auto& variables = variables_.emplace(dialects::login_variables(shell.variables));
    for (const auto name : split(sender_variables, ' ')) {
        if (auto value = lookup(shell.variables, name)) variables[std::string(name)] = std::move(*value);
    }
}

// A real Slurm sends its own. A script that is being rehearsed often has its author's address.
bool Notifier::sends_mail(const JobSpec& spec) const { return !spec.backend().has_own_steps && !spec.rehearsal; }

const std::string& Notifier::notify_of(const JobSpec& spec) const {
    const auto& own = sources_->config->of(spec).notify;
    return own.empty() ? sources_->config->settings().notify : own;
}

std::optional<std::string> Notifier::obstacle(const JobSpec& spec) const {
    if (spec.mail_events.empty() || Subscription(spec.mail_events).empty() || !sends_mail(spec) ||
        !notify_of(spec).empty())
        return std::nullopt;
    if (!find_sendmail(variables_.value_or(Environment{})))
        return "no mail will be sent: this machine has no sendmail, and the config has no 'notify'";
    if (mail_recipients(spec.mail_user).empty()) return fmt("no mail will be sent: '{}' is no address", spec.mail_user);
    return std::nullopt;
}

void Notifier::record(const Job& job, Occasion occasion, bool is_of_array, Instant now) {
    // A job is pending again by the time that it is seen to have been requeued.
    const auto run = occasion == Occasion::Requeue ? job.restarts - 1 : job.restarts;
    for (auto& [channel, line] : lines_) {
        if (channel == Channel::Mail ? !sends_mail(job.spec) : notify_of(job.spec).empty()) continue;
        sources_->jobs->ledger().save_notification(
            {occasion, is_of_array ? job.array_id : job.id, run, is_of_array, channel, now});
        line.may_have_more = true;
    }
}

void Notifier::observe(const Job& job, bool has_begun, Instant now) {
    const Subscription wanted(job.spec.mail_events);
    const bool is_of_array = job.array && !wanted.is_by_task();
    const auto tell = [&](Occasion occasion) {
        if (wanted.has(occasion)) record(job, occasion, is_of_array, now);
    };
    if (has_begun) tell(Occasion::Begin);
    if (job.state == State::Pending && job.restarts > 0) tell(Occasion::Requeue);
    if (job.reason == Reason::DependencyImpossible) tell(Occasion::InvalidDependency);
    if (is_active(job.state) && wanted.follows_time()) timed_.insert(job.id);
    if (!is_finished(job.state)) return;
    // How an array has ended is known only from all its tasks, which are read when it is sent.
    if (is_of_array && sources_->jobs->queue().family(job.array_id) == nullptr) record(job, Occasion::End, true, now);
    else if (const auto occasion = wanted.for_end(job.state); occasion && !is_of_array)
        record(job, *occasion, false, now);
}

void Notifier::resume() {
    sources_->jobs->queue().visit(
        [this](const Job& job) {
            if (is_active(job.state) && Subscription(job.spec.mail_events).follows_time()) timed_.insert(job.id);
        },
        [](JobId, std::string_view, Reason) {});
}

void Notifier::check_time_limits(Instant now) {
    std::erase_if(timed_, [&](JobId id) {
        const auto* const job = sources_->jobs->queue().find(id);
        if (job == nullptr || !is_active(job->state)) return true;
        const Subscription wanted(job->spec.mail_events);
        for (const auto occasion : wanted.for_time_used(*job, now))
            record(*job, occasion, job->array && !wanted.is_by_task(), now);
        return false;
    });
}

Result<JobSummary> Notifier::summarize(const Notification& notification) const {
    JobSummary summary;
    for (protocol::History query{
             .jobs = {{.id = notification.job}}, .with_steps = false, .with_earlier_runs = !notification.is_of_array};
         ;) {
        auto page = TRY(sources_->jobs->ledger().history(query));
        (void)add_costs(page.runs, *sources_); // the message then says that no price is known
        for (const auto& run : page.runs) {
            if (notification.is_of_array ||
                (run.job.id == notification.job && run.job.restarts == notification.restarts))
                summary.add(run.job, os::now());
        }
        if (!page.next) return summary;
        query.after = page.next;
    }
}

Result<Notifier::Sending> Notifier::prepare(Notification notification) const {
    const auto summary = TRY(summarize(notification));
    const auto& spec = summary.job.spec;
    if (summary.tasks.empty()) return Sending();
    if (notification.is_of_array && notification.occasion == Occasion::End) {
        const auto occasion = Subscription(spec.mail_events).for_end(summary.job.state);
        if (!occasion) return Sending();
        notification.occasion = *occasion;
    }
    auto message = compose(notification, summary);
    auto variables = variables_.value_or(Environment{});
    if (notification.channel == Channel::Mail) {
        const auto sendmail = find_sendmail(variables);
        const auto recipients = mail_recipients(spec.mail_user);
        if (!sendmail) return Sending();
        if (recipients.empty()) return fail(Fault::Input, "the job names no valid address");
        Words command{*sendmail, "-i", "--"};
        command.insert(command.end(), recipients.begin(), recipients.end());
        return std::bind_front(feed_program, command, variables, as_mail(message, recipients));
    }
    const auto& notify = notify_of(spec);
    if (notify.starts_with("https://") || notify.starts_with("http://")) {
        return [=] {
            return azure::Http(variables).send({"POST", notify, message.json}).transform([](const std::string&) {});
        };
    }
    variables.merge(message.variables);
    return notify.empty() ? Sending()
                          : std::bind_front(feed_program, Words{"/bin/sh", "-c", notify}, variables, message.json);
}

void Notifier::send_next(Channel channel, Line& line) {
    const auto next = sources_->jobs->ledger().first_unsent(channel).value_or(std::nullopt);
    line.may_have_more = next.has_value();
    if (!next) return;
    const auto done = [this, &line, notification = *next](const Result<>& sent) {
        line.is_busy = false;
        if (!sent) os::log(fmt("the notification {} was not sent: {}", notification.key(), sent.error().what));
        // A command that failed may have done half of its work, so only a webhook is tried again.
        if (!sent && sent.error().fault == Fault::Unreachable && os::now() < notification.happened + resending_window)
            line.next_try = os::tick() + resending_delay;
        else sources_->jobs->ledger().mark_sent(notification);
    };
    auto sending = prepare(*next);
    if (!sending || !*sending) return done(sending.transform([](const Sending&) {}));
    line.is_busy = true;
    threads_.run(std::move(*sending), done);
}

void Notifier::send() {
    for (auto& [channel, line] : lines_) {
        if (variables_ && sources_->config->health() && line.may_have_more && !line.is_busy &&
            os::tick() >= line.next_try)
            send_next(channel, line);
    }
}

void Notifier::watch(os::Poller& poller) {
    threads_.watch(poller);
    for (const auto& [channel, line] : lines_) {
        if (variables_ && sources_->config->health() && line.may_have_more && !line.is_busy)
            poller.wake_at(line.next_try);
    }
}

void Notifier::wind_up() {
    const auto deadline = os::tick() + farewell_patience;
    while (os::tick() < deadline && std::ranges::any_of(lines_, [](const auto& line) { return line.second.is_busy; })) {
        os::Poller poller;
        threads_.watch(poller);
        poller.wake_at(deadline);
        poller.wait();
    }
}

bool Notifier::has_work() const {
    return variables_ && std::ranges::any_of(lines_, [](const auto& line) { return line.second.may_have_more; });
}

} // namespace stint::controller
