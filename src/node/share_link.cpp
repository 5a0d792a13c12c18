#include "node/share_link.hpp"

#include "node/queue_view.hpp"

namespace stint::node {
namespace {

constexpr Duration least_patience = Seconds(1);
constexpr Duration most_patience = std::chrono::minutes(10);
// The controller needs a few seconds to find a report, write it and remove it.
constexpr std::size_t unread_in_normal_work = 3;

// Adds those that follow the first `read`, and those that it has.
Result<> read_orders(const Context& context, std::uint64_t read, std::vector<protocol::Orders>& all) {
    const auto folder = context.mail().offer(context.assignment.key.name);
    while (auto orders = TRY(read_mail<protocol::Orders>(
               *context.store, protocol::MailPaths::orders_in(folder, read + all.size() + 1))))
        all.push_back(std::move(*orders));
    return {};
}

Result<std::optional<protocol::Offer>> read_claimed(const Context& context) {
    const auto mail = context.mail();
    const auto& key = context.assignment.key;
    Words names{mail.reserved(key)};
    if (key.is_listed) names.insert(names.begin(), mail.open(key));
    if (context.assignment.inherited) names.insert(names.begin(), mail.standby(key));
    for (const auto& name : names) {
        if (auto offer = TRY(read_mail<protocol::Offer>(*context.store, name))) return offer;
    }
    return std::nullopt;
}

} // namespace

Result<bool> open_share(Context& context) {
    const auto& assignment = context.assignment;
    auto& journal = context.journal;
    TRY(persist([&] { return read_orders(context, 0, context.first_orders); }));
    if (assignment.may_have_begun) {
        const auto name = context.mail().journal(assignment.key.name, assignment.share);
        journal =
            TRY(persist([&] { return read_mail<protocol::ShareJournal>(*context.store, name); })).value_or(journal);
    }
    // Last, since the controller removes it first: if it is there, so was all the rest.
    auto offer = TRY(persist([&] { return read_claimed(context); }));
    if (!offer) return false;
    context.offer = std::move(*offer);
    if (journal.lives++ > 0) return true;
    journal.folder = context.offer.folder;
    journal.inherited = context.offer.inherited;
    journal.changes = {assignment.key.name, assignment.share};
    if (!context.offer.is_standby || !assignment.inherited) return true;
    const auto& inherited = *assignment.inherited;
    if (inherited.folder.listed > journal.folder.listed) journal.folder = inherited.folder;
    for (const auto& changes : inherited.changes) offers::add_changes(journal.inherited, changes);
    for (const auto task : inherited.skipped.indices()) journal.tasks[task].returned = true;
    return true;
}

ShareLink::ShareLink(const Context& context, os::ThreadPool& threads)
    : context_(&context), threads_(&threads), outgoing_(threads),
      next_{.source = context.assignment.share, .life = context.journal.lives - 1},
      next_poll_(os::tick() + context.poll_period()), orders_read_(context.first_orders.size()),
      orders_(context.first_orders) {}

void ShareLink::put(std::string name, std::string bytes) {
    outgoing_.add(
        [store = context_->store, name = std::move(name), bytes = std::make_shared<std::string>(std::move(bytes))] {
            return store->put(name, *bytes).transform([] { return true; });
        },
        [](bool) {});
}

void ShareLink::save(const protocol::ShareJournal& journal) {
    if (context_->backend().restarts_workers || context_->manifest.keep_warm)
        put(context_->mail().journal(context_->offer.key.name, next_.source), protocol::encode(journal));
}

void ShareLink::post(protocol::Report report, bool urgent) {
    next_.kind = urgent ? protocol::ReportName::Kind::State : protocol::ReportName::Kind::Output;
    report.run = context_->run;
    report.worker = protocol::WorkerId{context_->manifest.allocation, context_->worker}.text();
    posted_.push_back(context_->mail().report(context_->offer.key.name, next_));
    ++next_.number;
    const auto previous = posted_.size() > unread_in_normal_work ? posted_.front() : "";
    if (!previous.empty()) posted_.pop_front();
    outgoing_.add(
        [store = context_->store, previous = urgent ? "" : previous, name = posted_.back(),
         bytes = std::make_shared<std::string>(protocol::encode(report))] -> Result<bool> {
            TRY(store->put(name, *bytes));
            return !previous.empty() && store->has(previous).value_or(true);
        },
        [this, urgent](bool is_behind) {
            posted_at_ = os::tick();
            if (!urgent) patience_ = is_behind ? std::clamp(patience_ * 2, least_patience, most_patience) : Duration{};
        });
}

std::string ShareLink::post(const protocol::NodeRequest& request, std::function<void()> on_sent) {
    auto name = context_->mail().report(context_->offer.key.name,
                                        {next_.source, next_.life, requests_++, protocol::ReportName::Kind::Request});
    outgoing_.add(
        [store = context_->store, name, bytes = protocol::encode(request)] {
            return store->put(name, bytes).transform([] { return true; });
        },
        [on_sent = std::move(on_sent)](bool) { on_sent(); });
    return name;
}

Result<> ShareLink::await_orders() {
    std::vector<protocol::Orders> orders;
    TRY(persist([&] { return read_orders(*context_, orders_read_, orders); }));
    orders_read_ += orders.size();
    add_all(orders_, orders);
    return {};
}

void ShareLink::act() {
    outgoing_.act();
    if (next_poll_.value_or(os::Tick::max()) > os::tick()) return;
    next_poll_.reset();
    const bool is_held_back = outgoing_.is_idle() && os::tick() + least_patience < posted_at_ + patience_;
    using Found = std::pair<std::vector<protocol::Orders>, bool>;
    threads_->run(
        [context = context_, read = orders_read_, last = is_held_back ? posted_.back() : ""] -> Result<Found> {
            std::vector<protocol::Orders> orders;
            (void)read_orders(*context, read, orders); // the rest are asked for again
            return std::pair(std::move(orders), !last.empty() && !context->store->has(last).value_or(true));
        },
        [this](Result<Found> looked) {
            auto found = std::move(looked).value_or(Found{});
            next_poll_ = os::tick() + context_->poll_period();
            orders_read_ += found.first.size();
            add_all(orders_, found.first);
            if (found.second) patience_ = {};
        });
}

void ShareLink::watch(os::Poller& poller) const {
    outgoing_.watch(poller);
    poller.wake_at(next_poll_);
}

} // namespace stint::node
