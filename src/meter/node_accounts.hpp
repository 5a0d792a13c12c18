#pragma once

#include "core/enum_table.hpp"
#include "meter/meter_messages.hpp"
#include "meter/processor.hpp"
#include "meter/sensors.hpp"
#include "meter/shares.hpp"
#include "meter/tally.hpp"

#include <array>

namespace stint::meter {

// Divides a node's energy among the jobs that run there. Each microjoule is read once and given out at most once.
class NodeAccounts {
public:
    enum class Number : std::uint64_t {};

    // GPUs are looked for when a job first has one.
    explicit NodeAccounts(Discovery found);

    Number open(const Enrol& job, os::Tick now);
    Account statement(Number number, const Enquire& enquiry, os::Tick now);
    void close(Number number) { holders_.erase(number); }

    // Absent while there are no jobs.
    [[nodiscard]] std::optional<os::Tick> next_time() const;
    void advance(os::Tick now);

private:
    struct Holder {
        CpuUse use;
        std::vector<std::size_t> boards;
        std::array<double, magic_enum::enum_count<Device>()> microjoules{}; // by device
        double gpu_microseconds = 0;
        Words notes;
        Bytes memory_held;
        Bytes memory_in_use;
    };
    struct Slot {
        std::vector<Tally> tallies;
        os::Tick read_at;
        std::optional<CpuLoad> load; // over the same intervals, where the source has the CPUs' energy
    };

    void add_slots();
    [[nodiscard]] std::size_t holders_of(const Source& source) const;
    void read(std::size_t source, os::Tick now);
    void charge_node(Device device, double microjoules, double load);
    void charge_board(const Source& source, const Sensor& sensor, double gained);
    void settle_node(os::Tick now);
    void settle_boards(const Holder& holder, os::Tick now);

    Discovery found_;
    std::size_t cpus_; // the machine's, however few of them jobs may use
    Bytes memory_ = installed_memory();
    bool looked_for_gpus_ = false;
    std::vector<Slot> slots_; // by source
    std::map<std::size_t, AnchoredTotal> board_totals_;
    std::map<Number, Holder> holders_;
    std::uint64_t opened_ = 0;
};

} // namespace stint::meter
