#include "core/limits.hpp"
#include "dialects/slurm/times.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    if (const auto limit = slurm::parse_time_limit(text).value_or(std::nullopt)) {
        require(*limit > Seconds{} && *limit <= limits::longest_time);
        for (const auto& shown : {slurm::short_duration(*limit), slurm::long_duration(*limit)})
            require(slurm::parse_time_limit(shown) == std::make_optional(limit));
    }
    const auto past = slurm::parse_instant(text, noon, slurm::Lean::Past);
    const auto future = slurm::parse_instant(text, noon, slurm::Lean::Future);
    require(past.has_value() == future.has_value() && past <= future);
    if (future > noon)
        require(slurm::parse_instant(slurm::instant_text(future, ""), noon, slurm::Lean::Future) == future);
}

} // namespace stint::fuzz
