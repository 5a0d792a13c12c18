// perun's result tree, as its files hold it. Names that perun may add to (metrics, units, devices) stay text.
#pragma once

#include "core/text.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <variant>

namespace stint::results {

enum class NumberType : std::uint8_t { Float32, Float64, Uint32, Uint64, Int32, Int64 };

// Wide enough to hold any NumberType exactly.
using Number = std::variant<double, std::uint64_t, std::int64_t>;
using Numbers = std::variant<std::vector<float>, std::vector<double>, std::vector<std::uint32_t>,
                             std::vector<std::uint64_t>, std::vector<std::int32_t>, std::vector<std::int64_t>>;

struct Descriptor {
    std::string unit;
    double magnitude = 1;
    NumberType type = NumberType::Float32;
    Number least;
    Number most;
    Number fill;
};

struct Series {
    Descriptor descriptor;
    Numbers values;
};

struct RawData {
    Series times; // seconds since the round began
    Series values;
    std::optional<Series> counter; // that the values were derived from
};

struct Value {
    Number amount;
    std::string aggregate; // how a parent combines it: sum, mean, max or min
};

struct Statistics {
    Number sum;
    Number mean;
    Number deviation;
    Number least;
    Number most;
    std::uint64_t count = 0; // of the amounts; zero if unknown, as in perun's files
};

struct Metric {
    std::string id; // energy, cpu_power, ...
    Descriptor descriptor;
    std::variant<Value, Statistics> content;
};

struct Region {
    std::string id;
    std::map<std::uint32_t, Numbers> calls; // by rank: each call's entry and exit, in seconds
    Metric calls_per_rank;
    std::vector<Metric> metrics;
};

// By perun's numbers, which are depths in the tree.
enum class Level : std::uint8_t { App = 1, Run = 2, Round = 3, Host = 4, Group = 5, Sensor = 6 };

using Attribute = std::variant<std::string, std::vector<std::int64_t>>;

struct Node {
    std::string id;
    Level level = Level::App;
    std::string device; // of a group or a sensor
    std::map<std::string, Attribute, std::less<>> attributes;
    std::vector<Metric> metrics;
    std::vector<Node> children;
    std::optional<std::vector<Region>> regions; // of a round
    std::optional<RawData> raw;                 // of a sensor
};

// Attributes of our own, which perun keeps as text.
namespace attribute {

// Tells a run from every other, so that storing it twice stores it once.
inline constexpr std::string_view run_key = "stint.run_key";
// Of a run: sentences for its readers, one on each line.
inline constexpr std::string_view notes = "stint.notes";
// Of a run, as a shell gives it; the worst of its ranks. Absent if the run was cut off.
inline constexpr std::string_view exit_status = "stint.exit_status";
// Of every node that has energy: measured, estimated or mixed.
inline constexpr std::string_view energy_source = "stint.energy_source";
// Of a round or a host: what the command's own processes used.
inline constexpr std::string_view cpu_seconds = "stint.cpu_seconds";
inline constexpr std::string_view peak_memory_bytes = "stint.peak_memory_bytes";
// Of a host: what it has.
inline constexpr std::string_view cpus = "stint.cpus";
inline constexpr std::string_view memory_bytes = "stint.memory_bytes";

} // namespace attribute
} // namespace stint::results
