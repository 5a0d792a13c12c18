// Which shares a worker takes.
#include "node/worker.hpp"
#include "os/requests.hpp"

namespace stint::node {
namespace {

// How many open offers a worker looks past for one that fits.
constexpr std::size_t lookahead = 32;
// By then the service has no node for it, so no smaller job may go first.
constexpr auto longest_overtaking = std::chrono::minutes(5);
// A controller that is there offers a job anew within this time, with the folder as it is at home.
constexpr auto standby_grace = Seconds(10);

template <class Holdings, class Member>
std::vector<std::uint32_t> free_places(const Holdings& held, Member member, std::uint32_t count) {
    std::set<std::uint32_t> used;
    for (const auto& [share, one] : held) used.insert((one.*member).begin(), (one.*member).end());
    std::vector<std::uint32_t> places;
    for (std::uint32_t place = 0; places.size() < count; ++place) {
        if (!used.contains(place)) places.push_back(place);
    }
    return places;
}

} // namespace

offers::Room Worker::room() const {
    offers::Room room(manifest_.machine, report_.shares_node);
    for (const auto& [share, held] : held_) room.take(held.demand);
    return room;
}

bool Worker::has_time_for(const protocol::Demand& demand) const {
    return !report_.deadline || (demand.time && os::now() + *demand.time <= *report_.deadline);
}

// Half of the disk that is free is left for what jobs write.
bool Worker::fits(const protocol::Demand& demand) const {
    return held_.empty() || (room().fits(demand) && demand.disk.count <= runners_->free_disk().count / 2);
}

void Worker::start(Assignment assignment, const protocol::Demand& demand) {
    if (!demand.is_whole) {
        assignment.cpus = free_places(held_, &Held::cpus, demand.cpus);
        assignment.gpus = free_places(held_, &Held::gpus, demand.gpus);
    }
    assignment.manifest = manifest_;
    assignment.may_have_begun = next_report_.life > 0;
    held_[assignment.id()] = {demand, assignment.cpus, assignment.gpus,
                              demand.time.transform([](Seconds time) { return os::tick() + time; })};
    taken_.insert(assignment.id());
    report_.idle_before += os::now() - std::exchange(report_.idle_since, std::nullopt).value_or(os::now());
    ++runs_;
    is_unreported_ = true;
    last_activity_ = os::tick();
    runners_->start(assignment);
}

// False if it has gone.
Result<bool> Worker::read_offer(Wanted& wanted) {
    const auto& key = wanted.assignment.key;
    auto offer = key.is_listed ? TRY(read_mail<protocol::Offer>(*store_, mail_.open(key))) : std::nullopt;
    if (!offer && key.is_listed) offer = TRY(read_mail<protocol::Offer>(*store_, mail_.standby(key)));
    if (!offer) offer = TRY(read_mail<protocol::Offer>(*store_, mail_.reserved(key)));
    if (!offer) return false;
    if (offer->is_standby) {
        const auto share = wanted.assignment.share;
        wanted.assignment.inherited =
            TRY(offers::judge(*offer, share, queue_))
                .value_or(offers::Inherited{.skipped = protocol::tasks_of_share(offer->job, offer->packing, share)});
    }
    wanted.demand = offer->demand;
    return true;
}

Result<> Worker::take_wanted() {
    for (; !wanted_.empty(); wanted_.pop_front()) {
        auto& wanted = wanted_.front();
        if (!wanted.demand && !TRY(read_offer(wanted))) continue;
        const auto demand = wanted.demand.value_or(protocol::Demand{});
        if (!room().fits(demand)) break;
        if (TRY(os::claim(*store_, mail_.claim(wanted.assignment.key, wanted.assignment.share), id_.text())))
            start(std::move(wanted.assignment), demand);
    }
    return {};
}

Result<> Worker::find_earlier_claims() {
    queue_.expire();
    TRY(queue_.refresh());
    must_choose_ = true;
    std::vector<Assignment> claimed;
    for (const auto* entry : queue_.entries()) {
        for (const auto share : entry->marks.claimed) {
            if (!entry->marks.ended.contains(share) &&
                wanted_.front().assignment.id() != protocol::ShareId{entry->key.name, share})
                claimed.push_back({.key = entry->key, .share = share});
        }
    }
    Words holders(claimed.size());
    TRY(os::request_each(claimed.size(), [&](std::size_t at) -> Result<> {
        holders[at] = TRY(os::get_if_there(*store_, mail_.claim(claimed[at].key, claimed[at].share))).value_or("");
        return {};
    }));
    for (std::size_t at = 0; at < claimed.size(); ++at) {
        if (holders[at] == id_.text()) wanted_.push_back({.assignment = std::move(claimed[at])});
    }
    return {};
}

Result<bool> Worker::claim(const QueueView::Entry& entry, std::uint32_t share,
                           std::optional<offers::Inherited> inherited) {
    wanted_.push_back({{.key = entry.key, .share = share, .inherited = std::move(inherited)}, entry.offer->demand});
    TRY(take_wanted());
    return held_.contains({entry.key.name, share});
}

Result<> Worker::choose_open() {
    std::vector<QueueView::Entry*> open;
    for (auto* entry : queue_.entries()) {
        if (protocol::time_of_offer(entry->key.name) > queue_.orders().yields_after.value_or(Instant::max())) break;
        if (entry->is_open && entry->marks.claimed.empty() && !taken_.contains({entry->key.name, 0}))
            open.push_back(entry);
    }
    std::size_t passed_over = 0;
    std::size_t reach = 1;
    for (std::size_t at = 0; at < open.size() && passed_over < lookahead && !room().is_full(); ++at) {
        auto& entry = *open[at];
        TRY(queue_.read({&entry}));
        if (!entry.offer || !has_time_for(entry.offer->demand)) continue;
        if (!fits(entry.offer->demand)) {
            if (os::tick() > entry.first_seen + longest_overtaking) break;
            ++passed_over;
            continue;
        }
        const bool has_won = TRY(claim(entry, 0, std::nullopt));
        entry.marks.claimed.insert(0);
        if (has_won) continue;
        // Others are going down the same list, so it jumps ahead of them, and comes back for what it has left out.
        reach *= 2;
        at += chance_() % reach;
        must_choose_ = true;
    }
    return {};
}

Result<> Worker::choose_shares(QueueView::Entry& entry) {
    const auto& offer = *entry.offer;
    const bool is_paired = std::ranges::any_of(offer.job.spec.dependencies.terms, &Dependency::pairs_tasks);
    for (std::uint32_t share = 0; share < offer.packing.shares && fits(offer.demand); ++share) {
        if (entry.marks.claimed.contains(share) || taken_.contains({entry.key.name, share})) continue;
        auto inherited = TRY(offers::judge(offer, share, queue_));
        if (!inherited && !is_paired && share < offer.packing.shares_at_once) break;
        if (!inherited) continue;
        const auto due = ready_since_.try_emplace(entry.key.name, os::tick()).first->second + standby_grace;
        if (controller_away_since_ <= queue_.last_opening() && os::tick() < due) {
            grace_until_ = std::min(grace_until_.value_or(due), due);
            break;
        }
        controller_away_since_ = os::tick();
        TRY(claim(entry, share, std::move(inherited)));
        entry.marks.claimed.insert(share);
    }
    return {};
}

Result<> Worker::choose_standby() {
    auto waiting = queue_.entries();
    std::erase_if(waiting, [](const auto* entry) { return entry->is_open; });
    TRY(queue_.read(waiting));
    for (auto* entry : waiting) {
        if (room().is_full()) break;
        if (entry->offer && has_time_for(entry->offer->demand)) TRY(choose_shares(*entry));
    }
    return {};
}

Result<> Worker::take_work() {
    TRY(take_wanted());
    const auto may_take = [this] { return wanted_.empty() && !is_stopped() && !room().is_full(); };
    if (may_take() && grace_until_.value_or(os::Tick::max()) <= os::tick()) queue_.expire();
    if (may_take() && TRY(queue_.refresh())) must_choose_ = true;
    if (!std::exchange(must_choose_, false)) return {};
    grace_until_.reset();
    std::set<std::string_view> listed;
    for (const auto* entry : queue_.entries()) listed.insert(entry->key.name);
    std::erase_if(taken_, [&](const auto& share) { return !listed.contains(share.offer) && !held_.contains(share); });
    std::erase_if(ready_since_, [&](const auto& offer) { return !listed.contains(offer.first); });
    auto chosen = may_take() ? choose_open() : Result<>();
    if (chosen && may_take()) chosen = choose_standby();
    must_choose_ = must_choose_ || !chosen;
    return chosen;
}

} // namespace stint::node
