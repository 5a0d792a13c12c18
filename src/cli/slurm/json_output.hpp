#pragma once

#include "cli/slurm/shared.hpp"
#include "dialects/slurm/json.hpp"

namespace stint::cli {

inline constexpr Option json_option{"json", 0, "[v0.0.42|list]", "print JSON, whatever the format"};

// True if --json=list was given, and has been answered. Refuses any other version.
Result<bool> answered_about_parsers(const Arguments& arguments);

// Prints a reply record by record.
class JsonOutput {
public:
    static Result<JsonOutput> begin(const protocol::Home& home, const std::string& key, const Arguments& arguments);

    void add(const slurm::Json& record) { print(listing_.add(record)); }
    void finish() const { print(listing_.finish()); }

private:
    explicit JsonOutput(results::JsonListing listing) : listing_(std::move(listing)) {}

    results::JsonListing listing_;
};

} // namespace stint::cli
