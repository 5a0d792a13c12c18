#include "agent/meter_link.hpp"

#include "os/processes.hpp"
#include "os/socket.hpp"

namespace stint::agent {
namespace {

constexpr Duration usual_patience = std::chrono::milliseconds(250);
constexpr Duration stop_check_period = std::chrono::milliseconds(50);
constexpr Duration last_patience = Seconds(3);
// A GPU driver that is not kept loaded takes seconds to start.
constexpr Duration driver_patience = Seconds(15);

} // namespace

MeterLink::MeterLink(std::string meter, meter::Enrol enrolment, bool waits)
    : meter_(std::move(meter)), enrolment_(std::move(enrolment)) {
    connect();
    if (!waits) return;
    channel_.send(meter::ToMeter(meter::Enquire{}));
    ++unanswered_;
    await_answers(driver_patience);
}

void MeterLink::connect() {
    unanswered_ = 0;
    auto socket = os::connect_to(meter_);
    if (!socket) return;
    channel_ = protocol::Channel(std::move(*socket));
    channel_.send(meter::ToMeter(enrolment_));
}

void MeterLink::await_answers(Duration patience) {
    for (const auto deadline = os::tick() + patience; unanswered_ > 0 && channel_.is_open();) {
        os::Poller poller;
        channel_.watch(poller);
        poller.wake_at(std::min(deadline, os::tick() + stop_check_period));
        poller.wait();
        for (; auto account = channel_.take<meter::Account>(); --unanswered_) latest_ = std::move(*account);
        if (unanswered_ == 0 || os::tick() >= deadline) return;
        if (os::inspect(os::peer_process(channel_.socket())).value_or(os::Process{}).is_stopped) return;
    }
}

meter::Account MeterLink::enquire(const meter::Enquire& enquiry) {
    const bool was_open = channel_.is_open();
    if (was_open) {
        const bool is_behind = unanswered_ > 0;
        if (!is_behind || enquiry.is_last) {
            channel_.send(meter::ToMeter(enquiry));
            ++unanswered_;
        }
        await_answers(enquiry.is_last ? last_patience : is_behind ? Duration{} : usual_patience);
    }
    const bool is_closed_account = enquiry.is_last && was_open && unanswered_ == 0;
    if (is_closed_account) {
        channel_.close();
    } else if (!channel_.is_open()) {
        add_to(earlier_.energy, latest_.energy);
        earlier_.gpu_time += latest_.gpu_time;
        earlier_.notes = {"The node's meter was not there for part of the job, whose energy is missing."};
        latest_ = {.notes = latest_.notes};
        connect();
    }
    auto whole = latest_;
    add_to(whole.energy, earlier_.energy);
    whole.gpu_time += earlier_.gpu_time;
    whole.notes.insert(whole.notes.end(), earlier_.notes.begin(), earlier_.notes.end());
    if (enquiry.is_last && was_open && unanswered_ > 0)
        whole.notes.emplace_back("The node's meter did not answer, so some or all of the job's energy is missing.");
    return whole;
}

} // namespace stint::agent
