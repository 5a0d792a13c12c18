// The process from which agents are forked. Starting each agent as a program would double the cost of
// a short job, and forking the controller would leave its memory and its ledger in every one.
//
// It also sees to it that a controller which was killed is replaced when a job ends, so that the jobs
// waiting for that one start without anyone running a command.
#pragma once

#include "protocol/home.hpp"

#include <csignal>

namespace stint::agent {

inline constexpr int wake_controller_signal = SIGUSR1;

// Standard input is a socket from the controller. Each byte on it carries an agent's journal, listener
// and link; one that carries nothing says that the controller leaves on purpose. Returns once the
// controller and all the agents have gone.
Result<> run_launcher(const protocol::Home& home);
// One that a submitter has started, for jobs to have its limits. Standard input listens for one controller after
// another, until one leaves on purpose.
Result<> run_lent_launcher(const protocol::Home& home);

} // namespace stint::agent
