#include "dialects/pbs/wording.hpp"

#include "core/saved_text.hpp"

#include <algorithm>

namespace stint::pbs {
namespace {

constexpr int usage_status = 2;

constexpr int status_of(Refusal refusal) { return std::to_underlying(refusal) % 256; }

std::string_view text_of(Refusal refusal) {
    switch (refusal) {
    case Refusal::UnknownJob: return "Unknown Job Id";
    case Refusal::UnknownAttribute: return "Undefined attribute";
    case Refusal::BadRequest: return "Invalid request";
    case Refusal::UnknownSignal: return "Unknown/illegal signal name";
    case Refusal::IllegalValue: return "Illegal attribute or resource value";
    case Refusal::JobIsRunning: return "Cannot modify attribute while job running";
    case Refusal::BadState: return "Request invalid for state of job";
    case Refusal::UnknownQueue: return "Unknown queue";
    case Refusal::BadUser: return "Bad UID for job execution";
    case Refusal::NotRerunnable: return "job is not rerunnable";
    case Refusal::UnknownResource: return "Unknown resource:";
    case Refusal::OverLimits: return "Job violates queue and/or server resource limits";
    case Refusal::ArrayTooLarge: return "Array job exceeds server or queue size limit";
    case Refusal::NotInSelect: return R"(Resource invalid in "select" specification:)";
    case Refusal::NotWithSelect: return R"("-lresource=" cannot be used with "select" or "place", resource is:)";
    case Refusal::NodesWithSelect: return "Cannot be used with select or place:";
    case Refusal::RepeatedInChunk:
        return "duplicated resource within a section of a select specification, resource is:";
    case Refusal::Finished: break;
    }
    return "Job has finished";
}

} // namespace

Result<Dialect> parse_flavour(std::string_view text) {
    if (same_ignoring_case(text, "torque")) return Dialect::Torque;
    if (text.empty() || same_ignoring_case(text, "pro")) return Dialect::Pbs;
    return fail(Fault::Input, fmt("{} is '{}'; it must be pro or torque", flavour_variable, text), {}, usage_status);
}

std::string_view release_of(Dialect flavour) { return flavour == Dialect::Torque ? "6.1.3" : "23.06.06"; }

std::string typographic_note(std::string_view text) {
    const auto character = name_typographic_character(text);
    return character ? fmt("\nthat has {}; type it again in plain text", *character) : "";
}

std::unexpected<Error> refuse(Refusal refusal, std::string_view subject, std::string advice) {
    auto what = fmt("{}{}{}{}", text_of(refusal), subject.empty() ? "" : " ", subject,
                    typographic_note(std::string(subject) + advice));
    return fail(Fault::Input, std::move(what), std::move(advice), status_of(refusal));
}

std::unexpected<Error> illegal_option(char letter, std::string_view value, std::string advice) {
    return fail(Fault::Input, fmt("illegal -{} value{}", letter, typographic_note(value)), std::move(advice),
                usage_status);
}

Error worded(Error error, std::string_view job) {
    const auto as = [&](Refusal refusal, std::string_view subject) {
        return refuse(refusal, subject, error.advice.empty() ? error.what : error.advice).error();
    };
    switch (error.fault) {
    case Fault::Usage: error.status = usage_status; return error;
    case Fault::UnknownCluster:
        return {Fault::Input, fmt("cannot connect to server: {}", cut(error.what, '\n').head), error.advice};
    case Fault::UnknownPartition: return as(Refusal::UnknownQueue, job);
    case Fault::UnknownConstraint: return as(Refusal::UnknownResource, join(split_list(error.what, "&"), ", "));
    case Fault::UnknownNode: return as(Refusal::IllegalValue, fmt("host={}", error.what));
    case Fault::TooManyNodes:
    case Fault::TooManyCpus:
    case Fault::TooMuchMemory:
    case Fault::TooManyGpus:
    case Fault::BadTimeLimit: return as(Refusal::OverLimits, job);
    case Fault::BadDependency: return as(Refusal::UnknownJob, fmt("in depend: {}", error.what));
    case Fault::CircularDependency: return as(Refusal::IllegalValue, fmt("depend: {}", error.what));
    case Fault::UnknownJob: return refuse(Refusal::UnknownJob, job).error();
    case Fault::AlreadyFinished: return refuse(Refusal::Finished, job).error();
    case Fault::NotPending: return as(Refusal::JobIsRunning, job);
    case Fault::StillPending:
    case Fault::NotSuspended: return as(Refusal::BadState, job);
    case Fault::NotRequeueable:
    case Fault::NotBatch: return as(Refusal::NotRerunnable, job);
    default: return error;
    }
}

Error renumbered(Error error, Dialect flavour) {
    // Torque has two more numbers before these.
    if (flavour == Dialect::Torque && error.status >= status_of(Refusal::UnknownSignal) &&
        error.status <= status_of(Refusal::OverLimits))
        error.status += 2;
    return error;
}

std::string error_message(std::string_view command, const Error& error, bool at_terminal) {
    std::string message;
    for (const auto line : split(error.what, '\n'))
        message += error.fault == Fault::Verbatim ? fmt("{}\n", line) : fmt("{}: {}\n", command, line);
    if (error.fault == Fault::Usage) message += fmt("usage: see '{} --help'\n", command);
    if (!error.advice.empty() && (at_terminal || error.fault == Fault::System))
        message += fmt("{}: {}\n", command, error.advice);
    return message;
}

} // namespace stint::pbs
