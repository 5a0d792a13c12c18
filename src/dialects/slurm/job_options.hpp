// The options of sbatch, srun and salloc: one table, with what becomes of each.
#pragma once

#include "dialects/common/options.hpp"
#include "protocol/agent_messages.hpp"

#include <set>

namespace stint::slurm {

enum Submitter : std::uint8_t { Sbatch = 1, Srun = 2, Salloc = 4 };

enum class Treatment : std::uint8_t {
    Honoured,
    Recorded, // kept with the job, to no other effect
    Ignored,  // harmless on one machine
    Refused,  // the job would not do what its author meant
};

// What the options have said so far. What they mean together is worked out in requests.hpp.
struct JobOptions {
    JobSpec spec;
    Instant now;
    std::map<std::string_view, std::string> values; // every option given, by name; empty for a flag

    struct Source {
        std::string spelling; // --name=value
        Treatment treatment = Treatment::Honoured;
        std::string_view why;
        std::string origin; // a file and line, a variable, or empty for the command line
    };
    std::map<std::string_view, Source> sources;
    bool rehearses = false;
    Words changes; // what a rehearsal has left out

    [[nodiscard]] bool has(std::string_view name) const { return values.contains(name); }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    // For an option that was checked to be a number.
    [[nodiscard]] std::optional<std::uint32_t> count(std::string_view name) const;
};

class JobOptionTable {
public:
    explicit JobOptionTable(Submitter submitter);

    // Each returns the operands. Later calls override earlier ones, option by option.
    // `origins` says where each word came from, for errors and for --test-only; it may be empty.
    Result<Words> apply(JobOptions& options, std::span<const std::string> words,
                        std::span<const std::string> origins = {}) const;
    // SBATCH_*, SALLOC_* or SLURM_*. In a job, srun leaves aside those that describe the job itself.
    Result<> apply_variables(JobOptions& options, const Environment& environment, bool in_job = false) const;

    [[nodiscard]] std::span<const dialects::Option> syntax() const { return syntax_; }

private:
    Result<> apply_one(JobOptions& options, std::size_t index, std::optional<std::string> value,
                       const std::string& origin) const;

    Submitter submitter_;
    std::vector<dialects::Option> syntax_;
    std::vector<std::size_t> rows_;
};

} // namespace stint::slurm
