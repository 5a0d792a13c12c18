#include "dialects/slurm/wording.hpp"

#include "core/saved_text.hpp"

namespace stint::slurm {
namespace {

constexpr char bare_line = '\v';
constexpr char fatal_line = '\f';

} // namespace

std::string bare(std::string_view line) { return bare_line + std::string(line); }
std::string fatal(std::string_view line) { return fatal_line + std::string(line); }

std::string refusal_text(const Error& error) {
    switch (error.fault) {
    case Fault::UnknownPartition: return "Invalid partition name specified";
    case Fault::UnknownConstraint: return "Invalid feature specification";
    case Fault::UnknownNode: return "Invalid node name specified";
    case Fault::UnknownReservation: return "Requested reservation is invalid";
    case Fault::UnknownLicense: return "Invalid license specification";
    case Fault::TooManyNodes:
    case Fault::TooManyCpus:
    case Fault::TooMuchMemory:
    case Fault::TooManyGpus: return "Requested node configuration is not available";
    case Fault::BadArray: return "Invalid job array specification";
    case Fault::BadDependency: return "Job dependency problem";
    case Fault::CircularDependency: return "Circular job dependency";
    case Fault::BadTimeLimit: return "Requested time limit is invalid (missing or exceeds some limit)";
    case Fault::Busy: return "Requested nodes are busy";
    case Fault::UnknownJob: return "Invalid job id specified";
    case Fault::AlreadyFinished: return "Job/step already completing or completed";
    case Fault::StillPending: return "Job is pending execution";
    case Fault::NotPending: return "Job is no longer pending execution";
    case Fault::NotSuspended: return "Job is not suspended";
    case Fault::NotRequeueable: return "Requested operation is presently disabled";
    case Fault::NotBatch: return "Only batch jobs are accepted or processed";
    default: return error.what;
    }
}

Error submission_refusal(Error error, std::string_view lead, const Resources& wanted) {
    if (is_own_wording(error.fault)) return error;
    std::string lines;
    if (error.fault == Fault::UnknownPartition) lines = fmt("invalid partition specified: {}\n", error.what);
    if (error.fault == Fault::TooMuchMemory) lines = "Memory specification can not be satisfied\n";
    if (error.fault == Fault::TooManyCpus && (!wanted.tasks || wanted.tasks == 1U || wanted.tasks_per_node)) {
        lines = "CPU count per node can not be satisfied\n";
    }
    lines += fmt("{}: {}", lead, refusal_text(error));
    if (const auto character = name_typographic_character(error.what)) {
        lines += fmt("\nthe value has {}; type it again in plain text", *character);
    }
    const bool is_quoted = is_from_engine(error.fault);
    return {Fault::Input, std::move(lines), error.advice.empty() && !is_quoted ? error.what : error.advice};
}

std::string error_message(std::string_view command, const Error& error, bool at_terminal) {
    std::string message;
    const auto text = refusal_text(error);
    for (const auto line : split(text, '\n')) {
        if (text.empty()) break;
        if (error.fault == Fault::Verbatim) message += fmt("{}\n", line);
        else if (line.starts_with(bare_line)) message += fmt("{}\n", line.substr(1));
        else if (line.starts_with(fatal_line)) message += fmt("{}: fatal: {}\n", command, line.substr(1));
        else message += fmt("{}: {}{}\n", command, error.fault == Fault::Usage ? "" : "error: ", line);
    }
    if (error.fault == Fault::Usage && command != "sacct")
        message += fmt("Try \"{} --help\" for more information\n", command);
    if (!error.advice.empty() && (at_terminal || error.fault == Fault::System))
        message += fmt("{}: {}\n", command, error.advice);
    return message;
}

} // namespace stint::slurm
