// A page of run history, and the little of each run that accounts need. Stored: new fields and values go last.
#pragma once

#include "azure/records.hpp"
#include "core/error.hpp"

namespace stint::azure {

// A pipeline stands for any run but a sweep that only starts others.
enum class RunKind : std::uint8_t { Other, Script, Pipeline, Sweep };

struct PastRun {
    std::string name;
    std::string parent;
    RunKind kind = RunKind::Other;
    Phase phase = Phase::Waiting;
    std::string status; // Azure's word
    std::string user;
    std::string compute;
    std::string size; // which few records have
    bool is_spot = false;
    std::uint32_t nodes = 0; // zero if it does not say
    std::optional<Instant> created;
    std::optional<Instant> started;
    std::optional<Instant> ended;
    bool is_hidden = false; // archived
    Instant seen;           // when all this was so
    std::string title;

    [[nodiscard]] bool is_container() const { return kind == RunKind::Pipeline || kind == RunKind::Sweep; }
};

// Both are empty on the last page.
struct NextPage {
    std::string token;
    std::string link;
};

struct RunPage {
    std::vector<PastRun> runs;
    NextPage next;
};

// The answer of a query, or of a request for runs by name.
Result<RunPage> parse_run_page(std::string_view body);

} // namespace stint::azure
