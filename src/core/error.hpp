#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <utility>

namespace stint {

// Why something failed, for the callers that word it their own way: each dialect has its own text
// for the same refusal. The values travel between programs, so new ones go last.
enum class Fault : std::uint8_t {
    System,   // the machine or our own state; no scheduler has words for it
    Input,    // the user's text, already worded by its dialect
    Usage,    // a command line that getopt would refuse
    Verbatim, // printed without the command's name
    UnknownCluster,
    UnknownPartition,
    UnknownConstraint,
    UnknownNode,
    UnknownReservation,
    UnknownLicense,
    TooManyNodes,
    TooManyCpus,
    TooMuchMemory,
    TooManyGpus,
    BadArray,
    BadDependency,
    BadTimeLimit,
    Busy,
    UnknownJob,
    AlreadyFinished,
    StillPending,
    NotPending,
    NotSuspended,
    NotRequeueable,
    NotBatch,
    CircularDependency,
    // From an engine's service.
    Unreachable, // for now
    NeedsLogin,
    Refused,
    Missing,
    NeedsLauncher, // the submitter's limits are beyond what the controller's processes can give
    BuildingImage, // why a job waits
    OverLimit,     // of those that stint states
};

// The job names something that its cluster does not have.
constexpr bool is_unknown_name(Fault fault) {
    return fault == Fault::UnknownPartition || fault == Fault::UnknownConstraint || fault == Fault::UnknownNode ||
           fault == Fault::UnknownReservation || fault == Fault::UnknownLicense;
}

// It was not the queue that refused, so no scheduler's wording applies.
constexpr bool is_own_wording(Fault fault) {
    return fault == Fault::System || fault == Fault::Input || fault == Fault::Usage || fault == Fault::Verbatim ||
           fault == Fault::UnknownCluster || fault == Fault::OverLimit;
}

constexpr bool is_from_engine(Fault fault) {
    return fault == Fault::Unreachable || fault == Fault::NeedsLogin || fault == Fault::Refused ||
           fault == Fault::Missing || fault == Fault::NeedsLauncher || fault == Fault::BuildingImage;
}

struct Error {
    Fault fault = Fault::System;
    std::string what;
    std::string advice;  // the way out, or where in a file the fault is
    int status = 1;      // the exit status of a command that ends with this error
    int http_status = 0; // of a service's answer
    std::string code;    // the service's own name for the error
    int system_code = 0; // errno, if a system call failed
};

template <class T = void> using Result = std::expected<T, Error>;

inline std::unexpected<Error> fail(Fault fault, std::string what, std::string advice = {}, int status = 1) {
    return std::unexpected(Error{fault, std::move(what), std::move(advice), status});
}

// Puts what an error is about in front of it.
template <class T> Result<T> about(std::string_view subject, Result<T> result) {
    if (!result) result.error().what.insert(0, std::string(subject) + ": ");
    return result;
}

} // namespace stint

// Gives a Result's value, or returns its error from the enclosing function. In a braced list it must not follow a
// member that owns anything: GCC does not destroy that on the way out.
#define TRY(...)                                                                                                       \
    ({                                                                                                                 \
        auto tried_result = (__VA_ARGS__);                                                                             \
        if (!tried_result) return std::unexpected(std::move(tried_result).error());                                    \
        *std::move(tried_result);                                                                                      \
    })
