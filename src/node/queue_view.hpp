// A queue of offers as a node last saw it. Calls wait for the store.
#pragma once

#include "offers/waits.hpp"
#include "os/host.hpp"
#include "os/store.hpp"
#include "protocol/codec.hpp"
#include "protocol/mail_paths.hpp"

#include <set>

namespace stint::node {

// Absent if there is none.
template <class T> Result<std::optional<T>> read_mail(os::Store& store, const std::string& name) {
    const auto bytes = TRY(os::get_if_there(store, name));
    auto value = bytes ? protocol::decode<T>(*bytes) : std::nullopt;
    if (bytes && !value) return fail(Fault::System, name + " is damaged");
    return value;
}

class QueueView final : public offers::Progress {
public:
    struct Marks {
        std::set<std::uint32_t> claimed;
        std::set<std::uint32_t> ended;
    };

    struct Entry {
        protocol::OfferKey key;
        bool is_open = false; // otherwise it is on standby
        Marks marks;
        os::Tick first_seen;
        bool is_read = false;
        std::unique_ptr<protocol::Offer> offer; // less its script and variables; null if it has gone or is damaged
    };

    QueueView(os::Store& store, protocol::MailPaths mail, std::string queue)
        : store_(&store), mail_(std::move(mail)), queue_(std::move(queue)) {}

    // Lists it if it has changed, or not been listed for a while. True if it has.
    Result<bool> refresh();
    // So that the next `refresh` lists it.
    void expire() { listed_.reset(); }
    // As if another had announced a change.
    void note_change() { version_ = ""; }
    // Has the other workers look at it.
    Result<> announce() { return store_->put(mail_.queue_version(queue_), os::random_word()); }
    // Reads those offers, unless it has them.
    Result<> read(const std::vector<Entry*>& entries);
    Result<Marks> list_marks(const protocol::OfferKey& offer);

    // Oldest first.
    [[nodiscard]] const std::vector<Entry*>& entries() const { return in_order_; }
    [[nodiscard]] const protocol::QueueOrders& orders() const { return orders_; }
    // When an open offer last appeared, which only the controller makes.
    [[nodiscard]] os::Tick last_opening() const { return last_opening_; }

    Result<bool> is_claimed(const protocol::OfferKey& offer, std::uint32_t share) override;
    Result<bool> has_ended(const protocol::OfferKey& offer, std::uint32_t share) override;
    Result<const protocol::ShareJournal*> end_of(const protocol::OfferKey& offer, std::uint32_t share) override;

private:
    void take(const std::vector<os::Stored>& listing);
    Result<const Marks*> marks_of(const protocol::OfferKey& offer);

    os::Store* store_;
    protocol::MailPaths mail_;
    std::string queue_;
    std::optional<std::string> version_;
    std::optional<os::Tick> listed_;
    Duration rest_{};
    protocol::QueueOrders orders_;
    std::map<std::string, Entry, std::less<>> entries_;
    std::vector<Entry*> in_order_;
    os::Tick last_opening_;
    // These are good until the next listing.
    std::map<std::string, Marks, std::less<>> other_marks_; // of offers that are no longer there, or never were
    std::set<std::string> probed_;
    std::map<protocol::ShareId, protocol::ShareJournal> ends_;
};

} // namespace stint::node
