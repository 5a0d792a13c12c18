#include "node/queue_view.hpp"

#include "os/thread_pool.hpp"

#include <ranges>

namespace stint::node {
namespace {

using EntryKind = protocol::QueueEntry::Kind;

// In case a change was never announced.
constexpr auto listing_period = Seconds(20);
// A long queue has many workers and changes all the time, so each of them lists it less often.
constexpr auto rest_per_blob = std::chrono::milliseconds(5);
constexpr auto longest_rest = Seconds(5);
constexpr std::size_t offers_at_once = 16;

void add_mark(QueueView::Marks& marks, const protocol::QueueEntry& entry) {
    if (entry.kind == EntryKind::Claim) marks.claimed.insert(entry.share);
    if (entry.kind == EntryKind::End) marks.ended.insert(entry.share);
}

} // namespace

Result<bool> QueueView::refresh() {
    if (listed_ && os::tick() < *listed_ + rest_) return false;
    auto version = TRY(os::get_if_there(*store_, mail_.queue_version(queue_)));
    if (listed_ && version == version_ && os::tick() < *listed_ + listing_period) return false;
    const auto listing = TRY(store_->list(mail_.queue(queue_)));
    const auto name = mail_.queue_orders(queue_);
    const auto orders = std::ranges::contains(listing, name, &os::Stored::name)
                            ? TRY(read_mail<protocol::QueueOrders>(*store_, name))
                            : std::nullopt;
    orders_ = orders.value_or(protocol::QueueOrders{});
    version_ = std::move(version);
    listed_ = os::tick();
    rest_ = std::min<Duration>(rest_per_blob * listing.size(), longest_rest);
    take(listing);
    return true;
}

void QueueView::take(const std::vector<os::Stored>& listing) {
    other_marks_.clear();
    probed_.clear();
    ends_.clear();
    std::map<std::string_view, bool> offered; // whether it is open
    for (const auto& blob : listing) {
        const auto entry = protocol::QueueEntry::parse(blob.name);
        if (!entry) continue;
        if (entry->kind == EntryKind::Open || entry->kind == EntryKind::Standby)
            offered[entry->offer] |= entry->kind == EntryKind::Open;
        else add_mark(other_marks_[std::string(entry->offer)], *entry);
    }
    std::erase_if(entries_, [&](const auto& entry) { return !offered.contains(entry.first); });
    std::vector<std::pair<Instant, Entry*>> by_time;
    for (const auto& [name, is_open] : offered) {
        auto& entry = entries_[std::string(name)];
        if (entry.key.name.empty() || entry.is_open != is_open) {
            entry = {.key = {std::string(name), queue_, true}, .is_open = is_open, .first_seen = os::tick()};
            if (is_open) last_opening_ = os::tick();
        }
        auto marks = other_marks_.extract(entry.key.name);
        entry.marks = marks ? std::move(marks.mapped()) : Marks{};
        by_time.emplace_back(protocol::time_of_offer(name), &entry);
    }
    std::ranges::stable_sort(by_time, {}, &std::pair<Instant, Entry*>::first);
    in_order_ = by_time | std::views::values | std::ranges::to<std::vector>();
}

Result<> QueueView::read(const std::vector<Entry*>& entries) {
    auto unread = entries;
    std::erase_if(unread, [](const Entry* entry) { return entry->is_read; });
    return os::in_parallel(
        unread.size(),
        [&](std::size_t at) -> Result<> {
            auto& entry = *unread[at];
            const auto bytes =
                TRY(os::get_if_there(*store_, entry.is_open ? mail_.open(entry.key) : mail_.standby(entry.key)));
            entry.is_read = true;
            if (auto offer = bytes ? protocol::decode<protocol::Offer>(*bytes) : std::nullopt) {
                entry.offer = std::make_unique<protocol::Offer>(protocol::Offer{.job = std::move(offer->job),
                                                                                .packing = std::move(offer->packing),
                                                                                .demand = offer->demand,
                                                                                .key = entry.key,
                                                                                .waits = std::move(offer->waits)});
            }
            return {};
        },
        offers_at_once);
}

Result<QueueView::Marks> QueueView::list_marks(const protocol::OfferKey& offer) {
    Marks marks;
    for (const auto& blob : TRY(store_->list(mail_.claims(offer)))) {
        if (const auto entry = protocol::QueueEntry::parse(blob.name); entry && entry->offer == offer.name)
            add_mark(marks, *entry);
    }
    return marks;
}

Result<const QueueView::Marks*> QueueView::marks_of(const protocol::OfferKey& offer) {
    if (const auto entry = entries_.find(offer.name); entry != entries_.end()) return &entry->second.marks;
    if (!offer.is_listed && !other_marks_.contains(offer.name))
        other_marks_.emplace(offer.name, TRY(list_marks(offer)));
    return &other_marks_[offer.name];
}

Result<bool> QueueView::is_claimed(const protocol::OfferKey& offer, std::uint32_t share) {
    return TRY(marks_of(offer))->claimed.contains(share);
}

Result<bool> QueueView::has_ended(const protocol::OfferKey& offer, std::uint32_t share) {
    if (ends_.contains({offer.name, share})) return true;
    // Each worker of a large array asks, and one read tells most of them that it has not ended.
    if (!offer.is_listed && !other_marks_.contains(offer.name) && probed_.insert(offer.name).second) {
        auto end = TRY(read_mail<protocol::ShareJournal>(*store_, mail_.end(offer, share)));
        if (end) ends_[{offer.name, share}] = std::move(*end);
        return end.has_value();
    }
    return TRY(marks_of(offer))->ended.contains(share);
}

Result<const protocol::ShareJournal*> QueueView::end_of(const protocol::OfferKey& offer, std::uint32_t share) {
    const protocol::ShareId id{offer.name, share};
    // One that has been cleared away has no task that ended, so what waits for it is left to the controller.
    if (!ends_.contains(id))
        ends_.emplace(id, TRY(read_mail<protocol::ShareJournal>(*store_, mail_.end(offer, share)))
                              .value_or(protocol::ShareJournal{}));
    return &ends_.at(id);
}

} // namespace stint::node
