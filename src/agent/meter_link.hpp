#pragma once

#include "meter/meter_messages.hpp"
#include "protocol/channel.hpp"

namespace stint::agent {

// A job's account with the node's meter. A meter that is slow or gone never holds the job up for long.
class MeterLink {
public:
    // If it `waits`, the meter is counting by the time it returns.

    MeterLink(std::string meter, meter::Enrol enrolment, bool waits);

    // The whole of the job's account, as of now if the meter answers in time.
    meter::Account enquire(const meter::Enquire& enquiry);

private:
    void connect();
    void await_answers(Duration patience);

    std::string meter_;
    meter::Enrol enrolment_;

    protocol::Channel channel_;
    int unanswered_ = 0;
    meter::Account latest_;  // with this meter
    meter::Account earlier_; // with those that died
};

} // namespace stint::agent
