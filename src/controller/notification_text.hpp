// What a notification says.
#pragma once

#include "core/notification.hpp"

namespace stint::controller {

// Of one run, or of all the tasks of an array.
struct JobSummary {
    Job job; // of an array, the task that ended worst
    std::map<State, std::uint32_t> tasks;
    std::optional<Instant> started;
    std::optional<Instant> ended;
    Duration run_time{};
    std::optional<Money> cost;
    std::optional<Energy> energy;

    void add(const Job& run, Instant now);
};

struct Message {
    std::string subject;
    std::string body;
    std::string json;
    Environment variables;
};

Message compose(const Notification& notification, const JobSummary& summary);

// The addresses in a list that sendmail can take for nothing but addresses.
Words mail_recipients(std::string_view list);
// With its headers.
std::string as_mail(const Message& message, const Words& recipients);

} // namespace stint::controller
