// The seam between the hardware and all that samples it. Stored in journals: new fields and values go last.
#pragma once

#include "core/environment.hpp"
#include "core/text.hpp"
#include "os/host.hpp"

#include <functional>
#include <memory>
#include <span>
#include <utility>

namespace stint::meter {

using Nanoseconds = std::chrono::nanoseconds;

enum class Quantity : std::uint8_t {
    Energy,    // microjoules, only ever rising
    Power,     // microwatts
    BusyTime,  // microseconds, only ever rising
    Percent,   //
    Memory,    // bytes
    Traffic,   // bytes, only ever rising
    Frequency, // kilohertz
};

// Socket, SysIo and Other overlap other readings, so they are shown but never added to a total.
enum class Device : std::uint8_t { Cpu, Ram, Gpu, Disk, Net, Socket, SysIo, Other };

// As perun calls it.
std::string_view name_of(Device device);

enum class Role : std::uint8_t {
    Plain,
    Estimate,
    Anchor, // a counter that gives the total of the gauge before it
    Mirror, // a die that reads nothing for as long as it only repeats another's counter
};

using Facts = std::map<std::string, std::string, std::less<>>;

struct Sensor {
    std::string name;
    std::string backend;
    Device device = Device::Other;
    Quantity quantity = Quantity::Energy;
    Role role = Role::Plain;
    Facts facts;

    [[nodiscard]] bool tells_energy() const { return quantity == Quantity::Energy || quantity == Quantity::Power; }
    [[nodiscard]] bool counts_in_total() const {
        return tells_energy() && role != Role::Anchor &&
               (device == Device::Cpu || device == Device::Ram || device == Device::Gpu);
    }
};

struct Reading {
    enum class State : std::uint8_t {
        Skipped,
        Failed,
        Restarted, // nothing is known of what a counter gained since the reading before
        Good,
    };

    State state = State::Skipped;
    std::uint64_t value = 0;

    static Reading of(std::optional<std::uint64_t> value) {
        return value ? Reading{State::Good, *value} : Reading{State::Failed};
    }
    [[nodiscard]] bool has_value() const { return state == State::Restarted || state == State::Good; }
};

// The mean power between two times of the monotonic clock.
struct PowerSpan {
    Nanoseconds from{};
    Nanoseconds to{};
    std::uint64_t microwatts = 0;
};

// How far apart the reads of a source may be, whatever period was asked for.
struct Pace {
    Nanoseconds shortest{};
    Nanoseconds longest = Seconds(1);
    bool is_costly = false; // so it is read outside the time that is measured
};

// Sensors that are read together. Everything is opened when it is found, so a read only reads.
struct Source {
    std::vector<Sensor> sensors;
    Pace pace;
    std::optional<std::size_t> board; // the GPU that it belongs to
    std::move_only_function<void(os::Tick now, std::span<Reading> readings)> read;
    // Of a lone gauge whose device keeps finer samples for a second or two: those that are new since the last call.
    std::move_only_function<std::vector<PowerSpan>(os::Tick now)> read_spans;

    [[nodiscard]] bool has_energy_of(Device device) const;
};

} // namespace stint::meter
