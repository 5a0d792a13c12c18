// Include this in one file, which defines `stint::fuzz::try_input`.
#pragma once

#include "core/error.hpp"
#include "core/units.hpp"

#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string_view>

namespace stint::fuzz {

// 2030-01-31T12:00:00Z, so that a finding does not depend on the day.
inline constexpr Instant noon{Seconds(1'896'091'200)};

void try_input(std::string_view text);

// For what no sanitizer can see, such as a count that wraps round.
inline void require(bool holds, std::source_location place = std::source_location::current()) {
    if (holds) return;
    (void)std::fprintf(stderr, "%s:%u: this does not hold\n", place.file_name(), place.line());
    std::abort();
}

// True if it succeeded. A refusal must say why.
template <class T>
bool accepted(const Result<T>& result, std::source_location place = std::source_location::current()) {
    require(result || !result.error().what.empty(), place);
    return result.has_value();
}

} // namespace stint::fuzz

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
    stint::fuzz::try_input({bytes, size});
    return 0;
}
