#include "node/post_box.hpp"

#include "os/log.hpp"
#include "os/poller.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::node {
namespace {

constexpr Duration least_patience = Seconds(1);
constexpr Duration most_patience = std::chrono::minutes(10);
constexpr auto storage_patience = std::chrono::minutes(30);

} // namespace

bool may_try_again(const Error& error, os::Tick since) {
    if (error.fault == Fault::Missing || error.fault == Fault::Refused || os::tick() > since + storage_patience)
        return false;
    os::log(error.what);
    os::pause_for(Seconds(2));
    return true;
}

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

Result<> PostBox::save(const protocol::Logbook& logbook) const {
    if (!keeps_logbook_) return {};
    return persist([&] { return venue_->desk->put(logbook_name(), protocol::encode(logbook)); });
}

bool PostBox::is_last_unread() const { return !last_posted_.empty() && venue_->news->has(last_posted_).value_or(true); }

Result<> PostBox::post(protocol::News news, bool urgent) {
    if (!urgent) patience_ = is_last_unread() ? std::min(patience_ * 2, most_patience) : Duration{};
    patience_ = std::max(patience_, least_patience);
    next_.urgent = urgent;
    last_posted_ = next_.text();
    news.run = venue_->run;
    TRY(persist([&, bytes = protocol::encode(news)] { return venue_->news->put(last_posted_, bytes); }));
    ++next_.number;
    posted_at_ = os::tick();
    return {};
}

bool PostBox::has_room() const { return os::tick() >= posted_at_ + patience_ || !is_last_unread(); }

Result<std::vector<protocol::Orders>> PostBox::new_orders() {
    constexpr std::string_view folder = "orders/";
    auto listed = TRY(venue_->desk->list(std::string(folder)));
    std::ranges::sort(listed, {}, &os::Stored::name);
    std::vector<protocol::Orders> all;
    for (const auto& [name, size] : listed) {
        if (orders_read_.contains(name) || !parse_number<std::uint64_t>(name.substr(folder.size()))) continue;
        auto orders = protocol::decode<protocol::Orders>(venue_->desk->get(name).value_or(""));
        if (!orders) continue; // it has not all arrived
        orders_read_.insert(name);
        all.push_back(std::move(*orders));
    }
    return all;
}

} // namespace stint::node
