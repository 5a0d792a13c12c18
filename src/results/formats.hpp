// What write_export writes, for each format.
#pragma once

#include "core/error.hpp"
#include "results/tree.hpp"

#include <functional>

namespace stint::results {

std::string text_report(const Node& app, const Node& run);
std::string bench_report(const Node& app, const Node& run);
// In pieces, since a week's rows are many times the size of the samples.
Result<> write_csv(const Node& run, const std::function<Result<>(std::string_view)>& write);

} // namespace stint::results
