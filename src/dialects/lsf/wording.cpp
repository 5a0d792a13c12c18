#include "dialects/lsf/wording.hpp"

#include "core/saved_text.hpp"
#include "results/utf8.hpp"

namespace stint::lsf {

std::unexpected<Error> refuse(std::string_view value, std::string_view reason, std::string advice) {
    constexpr std::size_t longest_quote = 200;
    auto text = fmt("{}{}: {}", results::printable(value.substr(0, longest_quote)),
                    value.size() > longest_quote ? "..." : "", reason);
    if (const auto character = name_typographic_character(value))
        text += fmt(" (it has {}; type it again in plain text)", *character);
    return fail(Fault::Input, std::move(text), std::move(advice));
}

std::string reason_of(const Error& error) {
    switch (error.fault) {
    case Fault::UnknownPartition: return "No such queue";
    case Fault::UnknownConstraint:
    case Fault::UnknownLicense: return "Unknown resource in the resource requirement";
    case Fault::UnknownNode: return "Bad host name, host group name or cluster name";
    case Fault::UnknownReservation: return "No such reservation";
    case Fault::TooManyNodes:
    case Fault::TooManyCpus: return "Too many processors requested";
    case Fault::TooMuchMemory: return "MEMLIMIT: Cannot exceed queue's hard limit(s)";
    case Fault::TooManyGpus: return "GPU: Cannot exceed queue's hard limit(s)";
    case Fault::BadTimeLimit: return "RUNLIMIT: Cannot exceed queue's hard limit(s)";
    case Fault::BadArray: return "Bad job name";
    case Fault::BadDependency:
    case Fault::UnknownJob: return "No matching job found";
    case Fault::AlreadyFinished: return "Job has already finished";
    case Fault::StillPending: return "Job has not started yet";
    default: return error.what;
    }
}

Error about_submission(Error error, const JobSpec& spec) {
    if (is_own_wording(error.fault) || is_from_engine(error.fault)) return error;
    auto advice = error.advice.empty() ? error.what : error.advice;
    if (is_unknown_name(error.fault)) return refuse(error.what, reason_of(error), std::move(advice)).error();
    if (error.fault == Fault::BadDependency)
        return refuse(lookup(spec.attributes, "w").value_or(""), reason_of(error), std::move(advice)).error();
    return {Fault::Input, reason_of(error), std::move(advice)};
}

Error not_submitted(Error error) {
    if (error.fault == Fault::Usage) return error;
    if (error.what.ends_with('.')) error.what.pop_back();
    // After the controller has gone without an answer, nobody knows.
    if (error.fault != Fault::System) error.what += ". Job not submitted.";
    return error;
}

std::string error_message(std::string_view command, const Error& error, bool at_terminal) {
    const bool is_ours = error.fault == Fault::System || error.fault == Fault::Usage;
    auto message = is_ours ? fmt("{}: {}\n", command, error.what) : reason_of(error) + '\n';
    if (error.fault == Fault::Usage) message += fmt("Run '{} -h' for the options.\n", command);
    if (!error.advice.empty() && (at_terminal || is_ours)) message += fmt("{}: {}\n", command, error.advice);
    return message;
}

} // namespace stint::lsf
