#include "core/limits.hpp"
#include "dialects/slurm/values.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    const auto wanted = slurm::parse_dependencies(text);
    if (!accepted(wanted) || wanted->terms.empty()) return;
    require(wanted->terms.size() <= limits::dependencies && wanted->verdict() == Dependency::Verdict::Waiting);
    // What squeue shows can be given back, less its remarks.
    const auto shown = slurm::dependencies_text(*wanted);
    auto given = shown;
    for (std::size_t at = 0; (at = given.find('(', at)) != std::string::npos;)
        given.erase(at, given.find(')', at) - at + 1);
    const auto again = slurm::parse_dependencies(given);
    require(again && slurm::dependencies_text(*again) == shown);
}

} // namespace stint::fuzz
