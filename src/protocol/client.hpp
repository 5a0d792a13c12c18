// The commands' side of the conversation with the controller and with agents.
#pragma once

#include "protocol/agent_messages.hpp"
#include "protocol/channel.hpp"
#include "protocol/controller_messages.hpp"
#include "protocol/home.hpp"
#include "protocol/stall_watch.hpp"

namespace stint::protocol {

// What this process's shell says of clusters and credentials.
Shell current_shell(Words clusters);

// Connects, starting the controller if none runs.
Result<os::Fd> reach_controller(const Home& home);

// What ends a wait early. `watch` adds to each turn of it, and `is_over` is asked after each.
struct Interruption {
    std::function<void(os::Poller&)> watch;
    std::function<bool()> is_over;
};

// For a request that only waits. Asks one controller after another. Absent if the wait is interrupted.
Result<std::optional<Reply>> await_reply(const Home& home, const Request& request, const Interruption& interruption);

// How long to leave a server alone that has said so many times that it is full.
Duration pause_after(int refusals);

// Takes a reply that comes before the last.
using InterimHandler = std::function<void(const Reply&)>;

// If the controller dies before it answers, asks its successor, unless that could act twice.
Result<Reply> converse(const Home& home, const Request& request, const InterimHandler& on_interim = {});

template <class Wanted, class Message> Result<Wanted> expect(Message message) {
    if (auto* wanted = std::get_if<Wanted>(&message)) return std::move(*wanted);
    if (auto* error = std::get_if<Error>(&message)) return std::unexpected(std::move(*error));
    return fail(Fault::System, "the answer does not fit the question");
}

template <class Question> Result<typename Question::Answer> ask(const Home& home, Question question) {
    return expect<typename Question::Answer>(TRY(converse(home, Request(std::move(question)))));
}

// Sends a first message to the agent that listens at `socket`.
Result<Channel> call_agent(const std::string& socket, const ToAgent& message);

template <class Wanted> Result<Wanted> hear_agent(Channel& channel) {
    auto message = receive_from<FromAgent>(the_agent, channel);
    if (!message) return fail(Fault::AlreadyFinished, "the job has already finished");
    return expect<Wanted>(std::move(*message));
}

// Unique, and ascending so that its index in the ledger grows at one end.
std::string new_token();

} // namespace stint::protocol
