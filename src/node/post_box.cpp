#include "node/post_box.hpp"

#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::node {
namespace {

constexpr Duration least_patience = Seconds(1);
constexpr Duration most_patience = std::chrono::minutes(10);
// The controller needs a few seconds to find a piece of news, write it and remove it.
constexpr std::size_t unread_in_normal_work = 3;

} // namespace

Result<protocol::Logbook> PostBox::begin_life() {
    if (!keeps_logbook_) return protocol::Logbook{};
    const auto saved = persist([this] { return venue_->desk->get(logbook_name()); });
    if (!saved && saved.error().fault != Fault::Missing) return std::unexpected(saved.error());
    auto logbook = saved ? protocol::decode<protocol::Logbook>(*saved) : protocol::Logbook{};
    if (!logbook)
        return fail(Fault::System, "the record of the node's earlier work is damaged, so nothing is run again");
    next_.life = logbook->lives++;
    return std::move(*logbook);
}

void PostBox::save(const protocol::Logbook& logbook) {
    if (!keeps_logbook_) return;
    outgoing_.add([desk = venue_->desk.get(), name = logbook_name(),
                   bytes = protocol::encode(logbook)] { return desk->put(name, bytes).transform([] { return true; }); },
                  [](bool) {});
}

void PostBox::post(protocol::News news, bool urgent) {
    next_.urgent = urgent;
    news.run = venue_->run;
    posted_.push_back(next_.text());
    ++next_.number;
    const auto previous = posted_.size() > unread_in_normal_work ? posted_.front() : "";
    if (!previous.empty()) posted_.pop_front();
    outgoing_.add(
        [store = venue_->news.get(), previous = urgent ? "" : previous, name = posted_.back(),
         bytes = std::make_shared<std::string>(protocol::encode(news))] -> Result<bool> {
            TRY(store->put(name, *bytes));
            return !previous.empty() && store->has(previous).value_or(true);
        },
        [this, urgent](bool is_behind) {
            posted_at_ = os::tick();
            if (!urgent) patience_ = is_behind ? std::clamp(patience_ * 2, least_patience, most_patience) : Duration{};
        });
}

Result<PostBox::NamedOrders> PostBox::read_orders(os::Store& desk, const std::set<std::string>& known) {
    constexpr std::string_view folder = "orders/";
    auto listed = TRY(desk.list(std::string(folder)));
    std::ranges::sort(listed, {}, &os::Stored::name);
    NamedOrders all;
    for (const auto& [name, size] : listed) {
        if (known.contains(name) || !parse_number<std::uint64_t>(name.substr(folder.size()))) continue;
        const auto bytes = desk.get(name);
        if (!bytes && bytes.error().fault != Fault::Missing) return std::unexpected(bytes.error());
        if (auto orders = protocol::decode<protocol::Orders>(bytes.value_or("")))
            all.emplace_back(name, std::move(*orders));
    }
    return all;
}

void PostBox::take(NamedOrders orders) {
    next_poll_ = os::tick() + venue_->poll_period();
    for (auto& [name, one] : orders) {
        orders_read_.insert(std::move(name));
        orders_.push_back(std::move(one));
    }
}

Result<> PostBox::read_first_orders() {
    take(TRY(persist([this] { return read_orders(*venue_->desk, orders_read_); })));
    return {};
}

void PostBox::act() {
    outgoing_.act();
    if (next_poll_.value_or(os::Tick::max()) > os::tick()) return;
    next_poll_.reset();
    const bool is_held_back = outgoing_.is_idle() && os::tick() + least_patience < posted_at_ + patience_;
    threads_->run(
        [venue = venue_, known = orders_read_, last = is_held_back ? posted_.back() : ""] {
            return std::pair(read_orders(*venue->desk, known).value_or(NamedOrders{}),
                             !last.empty() && !venue->news->has(last).value_or(true));
        },
        [this](std::pair<NamedOrders, bool> found) {
            take(std::move(found.first));
            if (found.second) patience_ = {};
        });
}

void PostBox::watch(os::Poller& poller) const {
    outgoing_.watch(poller);
    poller.wake_at(next_poll_);
}

} // namespace stint::node
