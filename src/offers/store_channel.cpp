#include "offers/store_channel.hpp"

#include "protocol/codec.hpp"

namespace stint::offers {
namespace {

using std::chrono::milliseconds;

// With more frames unread, the writer waits.
constexpr std::uint64_t window = 16;
constexpr auto heartbeat = Seconds(20);

// A key that is typed after a pause must echo within half a second, and each read costs a little.
Duration rest_after(os::Tick::duration quiet) {
    return milliseconds(quiet < Seconds(3) ? 10 : quiet < std::chrono::minutes(15) ? 100 : 1000);
}

} // namespace

StoreChannel::StoreChannel(os::ThreadPool& threads, StoreSource store, Ends ends)
    : threads_(&threads), store_(std::move(store)), ends_(std::move(ends)) {}

void StoreChannel::send(std::string message) {
    auto& state = *state_;
    state.unsent_bytes += message.size();
    state.unsent.push_back(std::move(message));
    state.active = os::tick();
    if (state.next_read) state.next_read = std::min(*state.next_read, state.active + rest_after({}));
}

std::optional<os::Tick> StoreChannel::next_write() const {
    const auto& state = *state_;
    if (state.is_sending) return std::nullopt;
    if (state.frame || (!state.unsent.empty() && state.sent < state.taken_there + window) ||
        state.taken >= state.acknowledged + (window / 2))
        return state.backoff.until();
    return ends_.tidies ? std::optional(state.spoke + heartbeat) : std::nullopt;
}

void StoreChannel::write() {
    auto& state = *state_;
    if (!state.frame) {
        protocol::Frame frame{.taken = state.acknowledged = state.taken};
        if (state.sent < state.taken_there + window) {
            frame.messages = std::exchange(state.unsent, {});
            state.unsent_bytes = 0;
        }
        state.frame = protocol::encode(frame);
    }
    state.is_sending = true;
    threads_->run([store = store_, name = ends_.outgoing + std::to_string(state.sent),
                   bytes = *state.frame] -> Result<> { return TRY(store())->put(name, bytes); },
                  [state = state_](const Result<>& put) {
                      state->is_sending = false;
                      state->backoff.note(put.has_value());
                      if (!put) return;
                      state->frame.reset();
                      state->spoke = os::tick();
                      ++state->sent;
                  });
}

void StoreChannel::read() {
    state_->next_read.reset();
    const auto name = ends_.incoming + std::to_string(state_->taken);
    threads_->run([store = store_, name] -> Result<std::string> { return TRY(store())->get(name); },
                  [state = state_, threads = threads_, store = store_, ends = ends_, name](const auto& bytes) {
                      const auto now = os::tick();
                      auto frame = bytes ? protocol::decode<protocol::Frame>(*bytes) : std::nullopt;
                      state->next_read = frame ? now : now + rest_after(now - state->active);
                      if (!frame) return;
                      ++state->taken;
                      state->heard = now;
                      state->taken_there = frame->taken;
                      if (!frame->messages.empty()) state->active = now;
                      std::ranges::move(frame->messages, std::back_inserter(state->arrived));
                      if (!ends.tidies) return;
                      Words spent{name};
                      for (; state->removed < state->taken_there; ++state->removed)
                          spent.push_back(ends.outgoing + std::to_string(state->removed));
                      // What is left goes with the offer.
                      threads->run([store, spent] -> Result<> { return os::remove_all(*TRY(store()), spent); },
                                   [](const Result<>&) {});
                  });
}

void StoreChannel::act(bool reading) {
    const auto now = os::tick();
    if (next_write().value_or(os::Tick::max()) <= now) write();
    if (reading && state_->next_read.value_or(os::Tick::max()) <= now) read();
}

void StoreChannel::watch(os::Poller& poller, bool reading) const {
    poller.wake_at(next_write());
    if (reading) poller.wake_at(state_->next_read);
}

} // namespace stint::offers
