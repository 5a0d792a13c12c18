#include "engines/remote/driver.hpp"

#include "core/containers.hpp"
#include "os/files.hpp"
#include "projects/pruning.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

using std::chrono::milliseconds;

// With the polls' own cost, these keep a thousand live jobs under five requests a second.
constexpr Duration reading_cost_per_offer = milliseconds(2);
// Each piece of output is read, then removed. Fifty jobs that print can be heard once a second.
constexpr Duration output_cost = milliseconds(20);
constexpr int output_burst = 100;
constexpr auto printing_span = std::chrono::minutes(1);
constexpr auto pruning_period = std::chrono::days(1);
constexpr auto pruning_retry = std::chrono::minutes(10);
// A node that has been given back may still write for a moment.
constexpr auto clearing_delay = Seconds(2);

// For a node that runs no worker of ours, and so reports only on its share.
protocol::WorkerReport worker_behind(const protocol::Report& report, const protocol::AllocationRecord& allocation,
                                     std::uint32_t index) {
    const auto known = allocation.workers.find(index);
    auto worker = known == allocation.workers.end() ? protocol::WorkerReport{.began = os::now()} : known->second.last;
    std::tie(worker.run, worker.has_left, worker.time) = std::tuple(report.run, report.is_last, os::now());
    for (const auto& task : report.tasks) {
        if (task.start)
            std::tie(worker.node, worker.began) =
                std::pair(task.start->placement.node, std::min(worker.began, task.start->time));
        if (task.outcome) worker.time = std::max(task.outcome->ended, worker.began);
    }
    worker.held = {{allocation.first.name, index}};
    return worker;
}

} // namespace

Driver::Driver(os::ThreadPool& threads, Host& host, Cluster cluster)
    : threads_(&threads), host_(&host),
      offers_(threads, host,
              {[this](const auto& worker) { return allocations_.is_alive(worker); },
               [this](const auto& queue) { provisioner_.announce(queue); },
               [this](const auto& offer, const auto& shares) { allocations_.drop_workers(offer, shares); },
               std::move(cluster.terms_of)}),
      allocations_(threads), provisioner_(threads, offers_, allocations_, std::move(cluster.partition)),
      tunnels_(threads, host, offers_) {}

// Often just after something has happened, since more usually follows.
std::optional<Duration> Driver::reading_period(Interest interest) const {
    if (is_idle()) return std::nullopt;
    const auto quiet = std::chrono::floor<Duration>(os::tick() - last_activity());
    const Seconds longest(os::tick() < offers_.last_output() + printing_span ? 1 : interest.is_followed ? 2 : 3);
    const auto by_activity = std::clamp<Duration>(quiet / 8, milliseconds(100), longest);
    return std::max<Duration>(by_activity,
                              std::min<Duration>(reading_cost_per_offer * offers_.all().size(), Seconds(5)));
}

std::optional<Duration> Driver::poll_period(Interest interest) const {
    const bool has_none = allocations_.all().empty();
    if (has_none && !interest.lists_others) return std::nullopt;
    const auto quiet = std::chrono::floor<Duration>(os::tick() - last_activity());
    const auto by_activity =
        std::clamp<Duration>(quiet / 4, Seconds(has_none ? 5 : 2), Seconds(interest.is_followed ? 5 : 30));
    return std::max(by_activity, poll_cost_);
}

void Driver::take(Received<protocol::Report> report) {
    const auto* const offer = offers_.find(report.source);
    const auto* const allocation = allocations_.find(report.source);
    if (offer != nullptr && !offer->record.has_claims && allocation != nullptr && report.content)
        allocations_.take({report.source, report.name.source}, {report.name.life, report.name.number},
                          worker_behind(*report.content, allocation->record, report.name.source));
    offers_.take(std::move(report));
}

void Driver::take(Reading reading, os::Tick asked) {
    const auto output = std::ranges::count(reading.shares, protocol::ReportName::Kind::Output,
                                           [](const auto& report) { return report.name.kind; });
    output_clock_ = std::min(os::tick(), output_clock_ + (output_cost * output));
    for (auto& report : reading.shares) take(std::move(report));
    for (auto& [blob, allocation, name, content] : reading.workers) {
        spent_.insert(blob);
        const protocol::WorkerId worker{allocation, name.source};
        if (!content || !allocations_.is_alive(worker)) continue;
        auto report = std::move(*content);
        for (const auto& share : report.held) offers_.take_claim(share, worker.text());
        for (const auto& [share, why] : report.failures) offers_.lose(share, {Loss::Kind::Failed, why});
        allocations_.take(worker, {name.life, name.number}, std::move(report));
    }
    for (auto& [blob, offer, name, request] : reading.requests) {
        last_request_ = os::tick();
        if (request && request->submitted) last_submission_ = os::tick();
        if (!request) spent_.insert(blob);
        else if (in_hand_.insert(blob).second)
            requests_.push_back({.blob = blob, .offer = offer, .content = std::move(*request)});
    }
    for (auto& blob : reading.spent) {
        if (!offers_.needs(blob)) spent_.insert(std::move(blob));
    }
    // One may be of a job that a node has submitted, or that was offered while the list was being made.
    is_up_to_date_ = reading.requests.empty() && in_hand_.empty();
    std::erase_if(reading.unknown, [&](const std::string& blob) {
        const auto source = os::base_name(os::parent_directory(blob));
        const bool is_known =
            blob.ends_with(".worker") ? allocations_.find(source) != nullptr : offers_.find(source) != nullptr;
        if (!is_known && is_up_to_date_ && unknown_.contains(blob)) spent_.insert(blob);
        return is_known;
    });
    unknown_ = std::move(reading.unknown);
    offers_.pass_losses(asked, reading.behind);
    for (const auto& end : allocations_.pass_verdicts(asked)) {
        offers_.lose(end);
        provisioner_.take(end);
    }
}

void Driver::read(const SharedBackend& backend) {
    const auto asked = os::tick();
    output_clock_ = std::max(output_clock_, asked - (output_cost * output_burst));
    Wanted wanted{offers_.cursors(), allocations_.cursors(), in_hand_,
                  static_cast<std::size_t>(std::max<std::int64_t>(0, (asked - output_clock_) / output_cost))};
    threads_->run([backend, wanted = std::move(wanted)] { return read_reports(*backend, wanted); },
                  [this, asked](Result<Reading> reading) {
                      readings_.end(logged(reading));
                      if (reading) take(std::move(*reading), asked);
                  });
}

void Driver::poll(const SharedBackend& backend, Poll poll, Sequel sequel) {
    allocations_.add_to(poll);
    for (const auto& allocation : poll.own) {
        const auto* const offer = offers_.find(allocation.first.name);
        if (offer != nullptr && !offer->record.has_claims) poll.offers.emplace(allocation.name, offer->record);
    }
    threads_->run([backend, poll = std::move(poll)] { return backend->poll(poll); },
                  [this, sequel = std::move(sequel), began = os::tick()](Result<Findings> found) {
                      polls_.end(logged(found));
                      if (!found) return;
                      poll_cost_ = found->cost;
                      for (auto& report : found->reports) take(std::move(report));
                      allocations_.take(found->jobs, began);
                      provisioner_.note_jobs(found->jobs);
                      if (sequel) sequel(std::move(found->jobs));
                  });
}

void Driver::answer(const JobRequest& request, std::optional<std::string> reply) {
    if (reply) replies_.emplace_back(request, std::move(*reply));
    else in_hand_.erase(request.blob);
}

void Driver::send_replies(const SharedBackend& backend) {
    for (auto& [request, reply] : std::exchange(replies_, {})) {
        const auto mail = backend->mail();
        const bool is_wanted = !request.content.reply_to.empty() && !request.content.reply_to.contains('/') &&
                               offers_.find(request.offer) != nullptr;
        for (const auto& word : request.content.replies_read) {
            if (!word.contains('/')) spent_.insert(mail.reply(request.offer, word));
        }
        threads_->run(
            [backend, name = is_wanted ? mail.reply(request.offer, request.content.reply_to) : "",
             reply = std::move(reply)] -> Result<> {
                return name.empty() ? Result<>() : TRY(backend->store())->put(name, reply);
            },
            [this, blob = request.blob](const Result<>& sent) {
                (void)logged(sent); // the command makes do without it
                spent_.insert(blob);
            });
    }
}

void Driver::sweep(const SharedBackend& backend) {
    add_all(spent_, offers_.collect_spent());
    if (spent_.empty() || !sweeping_.is_ready()) return;
    const Words blobs(spent_.begin(), spent_.end());
    sweeping_.start(
        *threads_, [backend, blobs] -> Result<> { return os::remove_all(*TRY(backend->store()), blobs); },
        [this, blobs](const Result<>& swept) {
            if (!swept && is_passing(swept.error())) return;
            for (const auto& blob : blobs) {
                spent_.erase(blob);
                // A reading that is under way has it among those in hand.
                in_hand_.erase(blob);
            }
        });
}

// Removes what workers have written to offers and queues that were gone by then.
void Driver::clear_up(const SharedBackend& backend) {
    needs_clearing_ = needs_clearing_ || !is_idle();
    if (!needs_clearing_ || !is_idle() || !in_hand_.empty() || !clearing_.is_ready() ||
        os::tick() < last_activity() + clearing_delay)
        return;
    clearing_.start(
        *threads_,
        [backend] -> Result<std::vector<os::Stored>> { return TRY(backend->store())->list(backend->mail().root); },
        [this, began = os::tick()](const Result<std::vector<os::Stored>>& left) {
            if (!is_idle() || last_activity() > began || (!left && is_passing(left.error()))) return;
            const auto all = left.value_or(std::vector<os::Stored>{});
            // A job that was submitted at the last moment.
            if (std::ranges::any_of(all, [](const auto& blob) { return blob.name.ends_with(".request"); })) {
                last_request_ = os::tick();
                (void)readings_.demand(os::tick(), os::tick());
                return;
            }
            needs_clearing_ = false;
            for (const auto& blob : all) spent_.insert(blob.name);
        });
}

void Driver::prune(const SharedBackend& backend) {
    // Until then the store may have files of jobs that the ledger does not know.
    if (os::tick() < next_pruning_ || (!is_idle() && !is_up_to_date_)) return;
    next_pruning_ = os::tick() + pruning_period;
    if (!host_->index()->exists()) return;
    projects::InUse in_use;
    offers_.add_to(in_use);
    add_all(in_use.listings, host_->listings_in_use());
    threads_->run(
        [backend, in_use = std::move(in_use)] -> Result<> {
            return TRY(projects::is_in_use(*backend->owner().index, backend->files_key()))
                       ? projects::prune(*TRY(backend->files()), in_use, os::now())
                       : Result<>();
        },
        [this](const Result<>& pruned) {
            if (!logged(pruned)) next_pruning_ = os::tick() + pruning_retry;
        });
}

bool Driver::act(const SharedBackend& backend, Interest interest) {
    tunnels_.act(backend);
    offers_.act(backend);
    provisioner_.act(backend, readings_);
    allocations_.act(backend);
    send_replies(backend);
    sweep(backend);
    clear_up(backend);
    prune(backend);
    for (const auto since : {offers_.awaited_reading(), allocations_.awaited_reading()}) {
        if (since) (void)readings_.demand(*since, os::tick());
    }
    if (readings_.begin(reading_period(interest))) read(backend);
    return polls_.begin(poll_period(interest));
}

void Driver::watch(os::Poller& poller, Interest interest) {
    offers_.watch(poller);
    allocations_.watch(poller);
    provisioner_.watch(poller);
    tunnels_.watch(poller);
    if (!replies_.empty()) poller.wake_after({});
    poller.wake_at(sweeping_.next_retry());
    poller.wake_at(readings_.due(reading_period(interest)));
    poller.wake_at(polls_.due(poll_period(interest)));
}

void Driver::forget_failures() {
    readings_.forget_failure();
    polls_.forget_failure();
    offers_.forget_failures();
    allocations_.forget_failures();
}

} // namespace stint::engines::remote
