#pragma once

#include "dialects/slurm/job_options.hpp"

namespace stint::slurm {

inline constexpr int bad_option = 255; // the exit status

struct JobOptionRow {
    // Checks the value and stores it. `name` is the option's.
    using Setter = Result<> (*)(JobOptions& options, std::string_view name, const std::string& value);

    dialects::Option syntax; // for an option that is ignored or refused, its help says why
    unsigned submitters = 0;
    Treatment treatment = Treatment::Honoured;
    Setter set = nullptr;
    std::string_view variable; // what follows SBATCH_, SALLOC_ or SLURM_
};

std::span<const JobOptionRow> job_option_rows();

// "Invalid --NAME specification"
std::unexpected<Error> invalid_option(std::string_view name, std::string advice = {});

} // namespace stint::slurm
