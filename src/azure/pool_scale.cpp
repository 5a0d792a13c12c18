#include "azure/pool_scale.hpp"

#include "azure/json.hpp"
#include "core/text.hpp"

namespace stint::azure {

std::string PoolScale::formula() const {
    return fmt(R"($stintLeast = {};
$stintMost = {};
$stintIdle = {};
$stintSpot = {};
$stintEach = {};
$stintWidest = {};
$stintAsked = {};
$stintUntil = time("{}");
$span = TimeInterval_Second * $stintIdle;
$latest = max(0, $PendingTasks.GetSample(1));
$tasks = $PendingTasks.GetSamplePercent($span) < 50 ? $latest : max($latest, max($PendingTasks.GetSample($span, 50)));
$needed = $tasks > 0 ? max($stintWidest, ceil($tasks / $stintEach)) : 0;
$nodes = max($stintLeast, min($stintMost, max($needed, time() < $stintUntil ? $stintAsked : 0)));
$TargetDedicatedNodes = $nodes * (1 - $stintSpot);
$TargetLowPriorityNodes = $nodes * $stintSpot;
$NodeDeallocationOption = taskcompletion;)",
               least, most, idle.count(), is_spot ? 1 : 0, tasks_per_node, widest_task, asked,
               format_timestamp(asked_until, "%FT%TZ"));
}

std::optional<PoolScale> PoolScale::parse(std::string_view formula) {
    std::map<std::string_view, std::string_view> values;
    for (const auto statement : split(formula, ';')) {
        const auto [name, value] = cut(statement, '=');
        values[trim(name)] = trim(value.value_or(""));
    }
    const auto count = [&](std::string_view name) { return parse_number<std::uint32_t>(values[name]).value_or(0); };
    const auto until = split(values["$stintUntil"], '"');
    const PoolScale scale{
        count("$stintLeast"),         count("$stintMost"),
        Seconds(count("$stintIdle")), count("$stintSpot") != 0,
        count("$stintEach"),          count("$stintWidest"),
        count("$stintAsked"),         parse_timestamp(until.size() == 3 ? until[1] : "").value_or(Instant{})};
    // One that someone has edited is theirs.
    return split_list(scale.formula(), blanks) == split_list(formula, blanks) ? std::optional(scale) : std::nullopt;
}

} // namespace stint::azure
