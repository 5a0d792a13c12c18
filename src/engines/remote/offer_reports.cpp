// What nodes, claims and the service show of offers, made into reports for the dispatcher.
#include "core/containers.hpp"
#include "engines/remote/offers.hpp"
#include "offers/packing.hpp"
#include "os/requests.hpp"

#include <algorithm>
#include <ranges>

namespace stint::engines::remote {
namespace {

struct Claims {
    std::map<protocol::ShareId, std::string> workers; // of those that were not known
    std::set<std::string> strays;                     // of offers that are gone
};

// `known` has the shares of each offer whose workers are known.
Result<Claims> find_claims(Backend& backend, const std::string& prefix,
                           const std::map<std::string, std::set<std::uint32_t>, std::less<>>& known) {
    using enum protocol::QueueEntry::Kind;
    auto& store = *TRY(backend.store());
    const auto listed = TRY(store.list(prefix));
    std::set<std::string_view> offered;
    for (const auto& blob : listed) {
        if (const auto entry = protocol::QueueEntry::parse(blob.name);
            entry && (entry->kind == Open || entry->kind == Standby))
            offered.insert(entry->offer);
    }
    Claims claims;
    std::vector<std::pair<const std::string*, std::string*>> unread;
    for (const auto& blob : listed) {
        const auto entry = protocol::QueueEntry::parse(blob.name);
        if (!entry || entry->kind == Open || entry->kind == Standby) continue;
        const auto offer = known.find(entry->offer);
        if (offer == known.end() && !offered.contains(entry->offer)) claims.strays.insert(blob.name);
        if (offer != known.end() && entry->kind == Claim && !offer->second.contains(entry->share))
            unread.emplace_back(&blob.name, &claims.workers[{offer->first, entry->share}]);
    }
    TRY(os::request_each(unread.size(), [&](std::size_t at) -> Result<> {
        *unread[at].second = TRY(os::get_if_there(store, *unread[at].first)).value_or("");
        return {};
    }));
    return claims;
}

} // namespace

RunReport& Offers::report_on(const LiveOffer& live, TaskSet tasks) {
    const auto& job = live.record.job;
    const auto id = job.folded.empty() ? job.id : job.handover.id_of(tasks.front());
    return reports_.emplace_back(RunReport{.run = {id}, .queued_as = live.record.name(), .tasks = std::move(tasks)});
}

std::vector<RunReport> Offers::collect() {
    for (auto& report : reports_) {
        const auto* const live = find(report.queued_as);
        if (live == nullptr) continue;
        const auto number = live->record.share_of(report.tasks.front());
        if (const auto share = live->record.shares.find(number); share != live->record.shares.end())
            report.delivery = {share->second.taken, share->second.delivered(),
                               deliveries_.obstacle(report.queued_as, number)};
    }
    return std::exchange(reports_, {});
}

Cursors Offers::cursors() const {
    Cursors cursors;
    for (const auto& [name, live] : offers_) {
        auto& of_offer = cursors.emplace_hint(cursors.end(), name, Cursors::mapped_type())->second;
        for (const auto& [number, share] : live.record.shares) of_offer[number] = {share.life, share.next_report};
    }
    return cursors;
}

void Offers::take(Received<protocol::Report> received) {
    const auto found = offers_.find(received.source);
    const auto number = received.name.source;
    if (found == offers_.end() || found->second.record.stage == Stage::Closing ||
        number >= found->second.record.packing.shares)
        return spent_.push_back(std::move(received.blob));
    auto& live = found->second;
    auto& record = live.record;
    if (!received.content) os::log(fmt("job {}: {} is damaged", to_string(record.job.id), received.blob));
    auto report = std::move(received.content).value_or(protocol::Report{});
    auto& share = record.shares[number];
    std::tie(share.life, share.next_report) = std::pair(received.name.life, received.name.number + 1);
    share.is_over = report.is_last;
    if (share.worker.empty())
        share.worker = record.has_claims ? report.worker : protocol::WorkerId{record.name(), number}.text();
    if (!deliveries_.take(record, number, received.blob, report)) spent_.push_back(received.blob);
    const auto own = protocol::tasks_of_share(record.job, record.packing, number);
    const Lease lease{record.packing.machine, record.packing.slots * record.packing.sharers, report.run,
                      record.demand.is_whole ? std::nullopt
                                             : std::optional(offers::part_of_node(record.packing, record.demand))};
    std::vector<TaskIndex> returned;
    for (auto& task : report.tasks) {
        if (!own.contains(task.task)) continue;
        if (task.outcome || task.returned) {
            record.told.wanted.erase(task.task);
            record.told.recalled.erase(task.task);
            record.told.directives.erase(task.task);
        }
        if (task.returned) {
            returned.push_back(task.task);
            continue;
        }
        auto& run = report_on(live, TaskSet::of({task.task}));
        std::tie(run.preempted, run.start, run.lease, run.ending, run.outcome) =
            std::tie(task.preempted, task.start, lease, task.ending, task.outcome);
        run.steps = std::move(task.steps);
        run.profiles = std::move(task.profiles);
    }
    // Together, so that they share a node again.
    if (!returned.empty()) report_on(live, TaskSet::of(std::move(returned))).never_began = true;
    (received.name.kind == protocol::ReportName::Kind::Output ? last_output_ : last_activity_) = os::tick();
    changed_.insert(record.name());
}

void Offers::take_claim(const protocol::ShareId& share, const std::string& worker) {
    const auto found = offers_.find(share.offer);
    if (found == offers_.end() || share.share >= found->second.record.packing.shares) return;
    auto& known = found->second.record.shares[share.share].worker;
    if (!known.empty()) return;
    known = worker;
    changed_.insert(share.offer);
}

void Offers::look_for_claims(const std::string& name) { offers_.at(name).wants_claims = true; }

void Offers::take_back_unclaimed(LiveOffer& live) {
    const auto& record = live.record;
    auto tasks = live.desired.recalled;
    for (const auto& [number, share] : record.shares) {
        if (!share.is_over && !tasks.empty())
            tasks = tasks.without(protocol::tasks_of_share(record.job, record.packing, number));
    }
    if (auto withdrawn = tasks.common(live.withdrawn); !withdrawn.empty())
        report_on(live, std::move(withdrawn)).loss = live.withdrawal;
    if (auto recalled = tasks.without(live.withdrawn); !recalled.empty())
        report_on(live, std::move(recalled)).never_began = true;
}

void Offers::search_claims(const SharedBackend& backend) {
    const auto mail = backend->mail();
    std::map<std::string, std::map<std::string, std::uint64_t>> askers; // by prefix, with the orders that each has
    for (auto& [name, live] : offers_) {
        if (!live.wants_claims || live.orders_due || live.operation.is_busy() || os::tick() < live.ordered + store_lag_)
            continue;
        const auto prefix = mail.claims(live.record.key);
        if (!searches_[prefix].operation.is_ready()) continue;
        askers[prefix][name] = live.record.told.number;
        live.wants_claims = false;
    }
    for (auto& [prefix, told] : askers) {
        std::map<std::string, std::set<std::uint32_t>, std::less<>> known;
        const auto add = [&](const protocol::OfferRecord& record) {
            add_all(known[record.name()], record.shares | std::views::keys);
        };
        const auto& key = offers_.at(told.begin()->first).record.key;
        if (key.is_listed) {
            for (const auto& [name, live] : offers_) {
                if (live.record.key.queue == key.queue) add(live.record);
            }
        } else {
            add(offers_.at(key.name).record);
        }
        searches_[prefix].operation.start(
            *threads_, [backend, prefix, known = std::move(known)] { return find_claims(*backend, prefix, known); },
            [this, prefix, told = std::move(told)](Result<Claims> claims) {
                for (const auto& [share, worker] : claims ? claims->workers : Claims{}.workers)
                    take_claim(share, worker);
                for (const auto& [name, number] : told) take_claims_of(name, number, claims.has_value());
                if (!claims) return;
                // A worker may have claimed an offer that was published during the search.
                auto& strays = searches_[prefix].strays;
                std::ranges::copy_if(claims->strays, std::back_inserter(spent_), [&](const auto& blob) {
                    return strays.contains(blob) &&
                           !offers_.contains(protocol::QueueEntry::parse(blob).value_or(protocol::QueueEntry{}).offer);
                });
                strays = std::move(claims->strays);
                if (strays.empty()) searches_.erase(prefix);
            });
    }
}

// The claims were listed after its orders of that number.
void Offers::take_claims_of(const std::string& name, std::uint64_t orders, bool are_known) {
    const auto found = offers_.find(name);
    if (found == offers_.end()) return;
    auto& live = found->second;
    live.wants_claims = live.wants_claims || !are_known;
    if (!are_known) return;
    for (const auto& [number, share] : live.record.shares) {
        if (!share.is_over && !listener_.is_alive(protocol::WorkerId::parse(share.worker)))
            lose({name, number}, {Loss::Kind::Failed, "its worker ended, and left no result", true});
    }
    if (live.record.told.number != orders || live.orders_due) return;
    live.claims_seen_after = orders;
    take_back_unclaimed(live);
}

void Offers::withdraw(const std::string& name, const TaskSet& tasks, const Loss& loss) {
    auto& live = offers_.at(name);
    auto all = live.withdrawn.indices();
    add_all(all, tasks.indices());
    live.withdrawn = TaskSet::of(std::move(all));
    live.withdrawal = loss;
    changed_.insert(name);
    direct(live);
}

void Offers::lose(const protocol::ShareId& share, const Loss& loss) {
    const auto found = offers_.find(share.offer);
    if (found == offers_.end() || share.share >= found->second.record.packing.shares) return;
    const auto& shares = found->second.record.shares;
    const auto known = shares.find(share.share);
    if (known != shares.end() && known->second.is_over) return;
    found->second.losses.push_back({share.share, known == shares.end() ? 0 : known->second.life, loss, os::tick()});
}

void Offers::lose(const WorkerEnd& end) {
    const auto worker = end.worker.text();
    const bool is_for_good = end.loss.kind != Loss::Kind::Preempted;
    const auto own = offers_.find(end.first.name);
    if (own != offers_.end() && end.is_reserved) {
        const auto& record = own->second.record;
        if (!record.key.is_listed) lose({record.name(), end.worker.index}, end.loss);
        else if (is_for_good && !record.shares.contains(end.worker.index))
            withdraw(record.name(), protocol::tasks_of_share(record.job, record.packing, end.worker.index), end.loss);
    }
    if (!end.may_hold_others) return;
    for (auto& [name, live] : offers_) {
        if (!live.record.key.is_listed || live.record.key.queue != end.first.queue) continue;
        // It may have made a claim that it had no time to report.
        live.wants_claims = live.wants_claims || (is_for_good && !live.desired.wanted.empty() &&
                                                  live.record.shares.size() < live.record.packing.shares);
        auto loss = end.loss;
        // A job that takes its node down with it does so only twice.
        loss.spares_pending = loss.spares_pending || name != end.first.name;
        for (const auto& [number, share] : live.record.shares) {
            if (share.worker == worker) lose({name, number}, loss);
        }
    }
}

std::optional<os::Tick> Offers::awaited_reading() const {
    std::optional<os::Tick> last;
    for (const auto& [name, live] : offers_) {
        if (!live.losses.empty()) last = std::max(last, std::optional(live.losses.back().heard));
    }
    return last;
}

void Offers::pass_losses(os::Tick asked, const std::set<std::string>& behind) {
    for (auto& [name, live] : offers_) {
        if (live.losses.empty() || behind.contains(name)) continue;
        std::erase_if(live.losses, [&](const LiveOffer::PendingLoss& pending) {
            if (pending.heard > asked) return false;
            auto& record = live.record;
            const bool is_preempted = pending.loss.kind == Loss::Kind::Preempted;
            if (is_preempted && !record.shares.contains(pending.share)) return true;
            auto& share = record.shares[pending.share];
            // A report of a later life has told of the preemption already.
            if (share.is_over || (is_preempted && share.life != pending.life)) return true;
            share.is_over = !is_preempted;
            report_on(live, protocol::tasks_of_share(record.job, record.packing, pending.share)).loss = pending.loss;
            note_change(live);
            return true;
        });
    }
}

bool Offers::is_delivered(const SavedChanges& changes) const {
    const auto* const live = find(changes.offer);
    if (live == nullptr || live->record.stage == Stage::Closing || changes.list.empty()) return true;
    const auto share = live->record.shares.find(changes.share);
    if (share == live->record.shares.end()) return false;
    return share->second.delivered_changes >= changes.serial ||
           (share->second.is_over && share->second.undelivered.empty());
}

} // namespace stint::engines::remote
