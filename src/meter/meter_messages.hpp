// Between the agents of a node and its meter. Either can outlive an upgrade, so these only grow at their ends.
#pragma once

#include "core/energy.hpp"

#include <variant>

namespace stint::meter {

// The sender's job has its share of the node from now until its last enquiry, or it hangs up. It has no answer.
struct Enrol {
    std::uint32_t cpus = 1;
    Words gpus;
    bool has_whole_node = false; // so it pays for all its CPUs and GPUs, whatever it asked for
    Bytes memory;
};

// Answered with the Account.
struct Enquire {
    std::optional<double> busy_cpus; // lately, if that has been measured again
    bool is_last = false;            // it closes the account, and is worth the cost of reading a GPU's counter
    std::optional<Bytes> memory_in_use;
};

using ToMeter = std::variant<Enrol, Enquire>;

// Since the enrolment.
struct Account {
    std::optional<Energy> energy;
    Duration gpu_time{};
    Words notes;
};

} // namespace stint::meter
