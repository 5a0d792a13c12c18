#include "node/controller_link.hpp"

#include "protocol/codec.hpp"

namespace stint::node {
namespace {

constexpr auto reply_patience = Seconds(10);
constexpr auto reply_period = std::chrono::milliseconds(100);

} // namespace

void ControllerLink::ask(protocol::NodeRequest request, bool lasts, Handler done) {
    if (!unanswered_.empty()) {
        threads_->run(
            [store = context_->store, name = unanswered_] { return store->has(name); },
            [this, request = std::move(request), lasts, done = std::move(done)](const Result<bool>& is_there) mutable {
                const bool is_away = is_there.value_or(true);
                if (!is_away) unanswered_.clear();
                if (!is_away) ask(std::move(request), lasts, std::move(done));
                else if (lasts) link_->post(request, [done] { done({}); });
                else done({});
            });
        return;
    }
    auto& question = questions_.emplace_back(request.reply_to = os::random_word(), std::move(done));
    request.replies_read = std::exchange(replies_read_, {});
    if (!lasts) request.expires = os::now() + reply_patience;
    question.blob = link_->post(request, [&question] { question.next_look = question.sent = os::tick(); });
}

void ControllerLink::take(std::list<Question>::iterator question, const std::optional<std::string>& reply) {
    if (!reply && os::tick() < question->sent.value_or(os::tick()) + reply_patience) {
        question->next_look = os::tick() + reply_period;
        return;
    }
    if (reply) replies_read_.push_back(question->word);
    else unanswered_ = question->blob;
    const auto done = std::move(question->done);
    questions_.erase(question);
    done(protocol::decode<Replies>(reply.value_or("")).value_or(Replies{}));
}

void ControllerLink::act() {
    for (auto question = questions_.begin(); question != questions_.end(); ++question) {
        if (question->next_look.value_or(os::Tick::max()) > os::tick()) continue;
        question->next_look.reset();
        threads_->run(
            [store = context_->store, name = context_->mail().reply(context_->offer.key.name, question->word)] {
                return os::get_if_there(*store, name);
            },
            [this, question](const Result<std::optional<std::string>>& reply) {
                take(question, reply.value_or(std::nullopt));
            });
    }
}

void ControllerLink::watch(os::Poller& poller) const {
    for (const auto& question : questions_) poller.wake_at(question.next_look);
}

} // namespace stint::node
