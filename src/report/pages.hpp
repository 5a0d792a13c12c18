// The page for each thing that `stint report` takes.
#pragma once

#include "page/page.hpp"
#include "report/job_source.hpp"
#include "results/tree.hpp"

namespace stint::report {

Page job_page(const JobAccount& account, Instant now);
Page run_page(const results::Node& app, const results::Node& run);

// Tables keep the rows that matter most, and say how many there were.
inline constexpr std::size_t most_rows = 200;

} // namespace stint::report
