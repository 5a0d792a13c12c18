#include "node/post_box.hpp"

#include "os/files.hpp"
#include "os/log.hpp"
#include "os/poller.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace stint::node {
namespace {

constexpr Duration least_patience = Seconds(1);
constexpr Duration most_patience = std::chrono::minutes(10);
constexpr auto storage_patience = std::chrono::minutes(30);

// A mount uploads a file when it is flushed, and only then says whether it could.
Result<> write_through(const std::string& path, std::string_view bytes) {
    const auto once = [&]() -> Result<> {
        const auto file = TRY(os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
        if (os::write_all(file.get(), bytes) && (fdatasync(file.get()) == 0 || errno == EINVAL)) return {};
        return os::system_error("write", path);
    };
    for (const auto deadline = os::tick() + storage_patience;; os::pause_for(Seconds(2))) {
        auto written = once();
        if (written || os::tick() > deadline) return written;
        os::log(written.error().what);
    }
}

} // namespace

Result<protocol::Logbook> PostBox::begin_life() {
    const auto saved = os::read_file(logbook_path());
    if (!saved && errno != ENOENT) return std::unexpected(saved.error());
    auto logbook = saved ? protocol::decode<protocol::Logbook>(*saved) : protocol::Logbook{};
    if (!logbook)
        return fail(Fault::System, "the record of the node's earlier work is damaged, so nothing is run again");
    next_.life = logbook->lives++;
    return std::move(*logbook);
}

Result<> PostBox::save(const protocol::Logbook& logbook) const {
    return write_through(logbook_path(), protocol::encode(logbook));
}

Result<> PostBox::post(const protocol::News& news, bool urgent) {
    if (!urgent) patience_ = os::exists(last_posted_) ? std::min(patience_ * 2, most_patience) : Duration{};
    patience_ = std::max(patience_, least_patience);
    next_.urgent = urgent;
    last_posted_ = fmt("{}/{}", news_, next_.text());
    TRY(write_through(last_posted_, protocol::encode(news)));
    ++next_.number;
    posted_at_ = os::tick();
    return {};
}

bool PostBox::has_room() const { return os::tick() >= posted_at_ + patience_ || !os::exists(last_posted_); }

std::vector<protocol::Orders> PostBox::new_orders() {
    auto names = os::list_directory(desk_ + "/orders");
    std::ranges::sort(names);
    std::vector<protocol::Orders> all;
    for (const auto& name : names) {
        if (orders_read_.contains(name) || !parse_number<std::uint64_t>(name)) continue;
        auto orders = protocol::decode<protocol::Orders>(os::read_file(fmt("{}/orders/{}", desk_, name)).value_or(""));
        if (!orders) continue; // it has not all arrived
        orders_read_.insert(name);
        all.push_back(std::move(*orders));
    }
    return all;
}

} // namespace stint::node
