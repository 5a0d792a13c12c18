// How PBS words a refusal. Most end a command with the server's error number, modulo 256.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"

namespace stint::pbs {

// Picks Torque where it and PBS Pro cannot both be served.
inline constexpr const char* flavour_variable = "STINT_PBS";

// Pbs or Torque, from that variable's value.
Result<Dialect> parse_flavour(std::string_view text);
std::string_view release_of(Dialect flavour);

// With PBS Pro's numbers.
enum class Refusal : std::uint16_t {
    UnknownJob = 15001,
    UnknownAttribute = 15002,
    BadRequest = 15004,
    UnknownSignal = 15013,
    IllegalValue = 15014,
    JobIsRunning = 15015,
    BadState = 15016,
    UnknownQueue = 15018,
    BadUser = 15023,
    NotRerunnable = 15030,
    UnknownResource = 15035,
    OverLimits = 15036,
    ArrayTooLarge = 15107,
    NotInSelect = 15108,
    NotWithSelect = 15109,
    NodesWithSelect = 15110,
    RepeatedInChunk = 15116,
    Finished = 15139,
};

// `subject` follows the refusal's text.
std::unexpected<Error> refuse(Refusal refusal, std::string_view subject = {}, std::string advice = {});
// "illegal -J value"
std::unexpected<Error> illegal_option(char letter, std::string_view value, std::string advice);
// A line to add to an error, if the text has a dash, quote or space from a word processor.
std::string typographic_note(std::string_view text);

// Puts the controller's refusal, of a request about `job` if there is one, in PBS's words.
Error worded(Error error, std::string_view job = {});
// Gives an error that is already worded Torque's number, where that differs.
Error renumbered(Error error, Dialect flavour);

std::string error_message(std::string_view command, const Error& error, bool at_terminal);

} // namespace stint::pbs
