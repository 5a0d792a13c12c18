// A worker's life: its beginning, its reports, and when it leaves.
#include "node/worker.hpp"

#include "core/fingerprint.hpp"
#include "node/retry_queue.hpp"
#include "os/log.hpp"

#include <ranges>

namespace stint::node {
namespace {

using namespace std::chrono_literals;

constexpr auto manifest_period = 1h;
// With no job, the node is paid for only to say goodbye.
constexpr auto idle_patience = 2min;
// A service that ends an allocation kills its processes in no order, and that is no failure of their jobs.
constexpr auto failure_delay = 2s;
// A link that lasts longer is renewed in time.
constexpr auto short_link = std::chrono::days(30);

} // namespace

Worker::Worker(os::Store& store, Runners& runners, protocol::Manifest manifest, const Host& host)
    : store_(&store), runners_(&runners), manifest_(std::move(manifest)), mail_{manifest_.mail},
      id_{manifest_.allocation, host.index}, queue_(store, mail_, manifest_.first.queue),
      report_{.run = host.run, .node = host.node, .began = os::now(), .shares_node = host.shares_node},
      next_report_{.source = host.index, .kind = protocol::ReportName::Kind::Worker},
      chance_(static_cast<std::uint32_t>(fingerprint(id_.text()))) {}

Result<> Worker::begin() {
    const auto lives = fmt("{}{}.", mail_.lives(id_.allocation), id_.index);
    while (!TRY(os::claim(*store_, lives + std::to_string(next_report_.life), word_))) {
        // After a lost reply a service may have the allocation twice.
        if (!traits_of(manifest_.service).restarts_workers) {
            end_ = 0;
            return {};
        }
        // At once, or a node that is often preempted would take ever longer to begin.
        next_report_.life =
            std::max(next_report_.life + 1, static_cast<std::uint32_t>(TRY(store_->list(lives)).size()));
    }
    const auto control =
        manifest_.keep_warm ? TRY(store_->list(mail_.control(id_.allocation))) : std::vector<os::Stored>{};
    report_.has_left =
        manifest_.keep_warm && (control.size() != 1 || control[0].name != mail_.manifest(id_.allocation));
    wanted_ = {{.assignment = {.key = manifest_.first, .share = manifest_.is_reserved ? id_.index : 0}}};
    if (manifest_.keep_warm && next_report_.life > 0 && !report_.has_left) TRY(find_earlier_claims());
    owes_last_look_ = report_.takes_more = manifest_.keep_warm > Seconds{} && !report_.has_left;
    has_begun_ = true;
    return {};
}

// Its jobs must end before the service's limit, and before its link expires.
Result<> Worker::renew() {
    if (os::tick() < next_renewal_) return {};
    if (next_renewal_ != os::Tick{})
        manifest_ = TRY(read_mail<protocol::Manifest>(*store_, mail_.manifest(id_.allocation))).value_or(manifest_);
    next_renewal_ = os::tick() + manifest_period;
    auto deadline = manifest_.time_limit.transform([this](Seconds limit) -> Instant { return report_.began + limit; });
    if (const auto& link = manifest_.link; !link.url.empty() && link.expires < os::now() + short_link)
        deadline = std::min(deadline.value_or(link.expires), link.expires);
    is_unreported_ = std::exchange(report_.deadline, deadline) != deadline || is_unreported_;
    return {};
}

Result<> Worker::report() {
    if (!is_unreported_) return {};
    report_.time = os::now();
    report_.held = held_ | std::views::keys | std::ranges::to<std::vector>();
    // Never the same name twice, since a write that failed may have been read.
    const auto name = mail_.report(id_.allocation, next_report_);
    ++next_report_.number;
    TRY(store_->put(name, protocol::encode(report_)));
    is_unreported_ = false;
    return {};
}

void Worker::take_end(const RunnerEnd& end) {
    held_.erase(end.share);
    status_ = end.status;
    is_unreported_ = has_new_ends_ = true;
    next_turn_ = last_activity_ = os::tick();
    if (held_.empty()) report_.idle_since = os::now();
    if (end.failure.empty()) return;
    // The service then tells the controller, and may know more.
    if (!manifest_.keep_warm) end_ = fail(Fault::System, end.failure, {}, std::max(1, end.status));
    report_.failures[end.share] = end.failure;
    quiet_until_ = os::tick() + failure_delay;
}

Result<> Worker::note_ends() {
    if (!has_new_ends_ || !manifest_.keep_warm) return {};
    // The rest of its array may be waiting for this node.
    if (held_.empty() && manifest_.workers > 1 && manifest_.keep_warm > Seconds{}) {
        const auto claims = TRY(queue_.list_marks(manifest_.first)).claimed.size();
        siblings_wait_ = claims != 0 && claims < manifest_.workers;
    }
    if (held_.empty()) queue_.expire();
    queue_.note_change();
    must_choose_ = true;
    TRY(queue_.refresh());
    if (!std::ranges::all_of(queue_.entries(), &QueueView::Entry::is_open)) TRY(queue_.announce());
    has_new_ends_ = false;
    return {};
}

// A node on which a runner has failed may be at fault.
bool Worker::is_stopped() const {
    return !manifest_.keep_warm || !report_.failures.empty() ||
           std::ranges::contains(queue_.orders().stopped, id_.text());
}

std::optional<os::Tick> Worker::idle_until() const {
    if (runs_ == 0 || is_stopped() || siblings_wait_ || queue_.orders().yields_after) return std::nullopt;
    return last_activity_ + manifest_.keep_warm.value_or(Seconds{});
}

bool Worker::is_done() const {
    return held_.empty() && wanted_.empty() && !grace_until_ && !must_choose_ && idle_until() <= os::tick();
}

Result<> Worker::advance() {
    if (!has_begun_) TRY(begin());
    if (end_) return {};
    const auto promise = [this](bool takes_more) {
        is_unreported_ = std::exchange(report_.takes_more, takes_more) != takes_more || is_unreported_;
        owes_last_look_ = owes_last_look_ || takes_more;
    };
    if (!report_.has_left) {
        TRY(renew());
        // The controller learns of no claim by a worker that it has not heard from.
        if (runs_ == 0) TRY(report());
        TRY(note_ends());
        TRY(take_work());
        // Whatever was offered while the controller counted on this worker is seen now.
        if (is_done() && owes_last_look_) {
            promise(false);
            TRY(report());
            queue_.expire();
            TRY(take_work());
            owes_last_look_ = false;
        }
        report_.has_left = is_done();
        is_unreported_ = is_unreported_ || report_.has_left;
        promise(!report_.has_left && manifest_.keep_warm > Seconds{} && !is_stopped());
    }
    TRY(report());
    if (report_.has_left) end_ = runs_ == 1 ? status_ : 0;
    return {};
}

void Worker::act() {
    for (const auto& end : runners_->collect()) take_end(end);
    for (auto& [share, held] : held_) {
        if (held.backstop.value_or(os::Tick::max()) > os::tick()) continue;
        held.backstop.reset();
        runners_->kill(share);
    }
    if (end_ || os::tick() < std::max(quiet_until_, backoff_.until())) return;
    const auto done = advance();
    backoff_.note(done.has_value());
    // Often just after a job, since a workflow's next one usually follows.
    const auto now = os::tick();
    next_turn_ = now + (must_choose_ && done ? 0ms : now < last_activity_ + 10s ? 200ms : 500ms);
    if (done && (is_stopped() || room().is_full())) next_turn_ = now + 1min;
    if (done) return failing_since_.reset();
    os::log(done.error().what);
    failing_since_ = failing_since_.value_or(now);
    const auto patience = runs_ == 0 ? patience_with(done.error()) : idle_patience;
    if (held_.empty() && now >= *failing_since_ + patience) end_ = std::unexpected(done.error());
}

os::Tick Worker::next_turn() const { return std::max({next_turn_, quiet_until_, backoff_.until()}); }

} // namespace stint::node
