#pragma once

#include "core/enum_table.hpp"
#include "core/text.hpp"

#include <array>
#include <utility>

namespace stint::usage {

// What came of some time of a node.
enum class Fate : std::uint8_t { Completed, Failed, Cancelled, Running, Idle };
inline constexpr EnumTable<Fate> fate_names{{Fate::Completed, "completed"},
                                            {Fate::Failed, "failed"},
                                            {Fate::Cancelled, "cancelled"},
                                            {Fate::Running, "running"},
                                            {Fate::Idle, "idle"}};

// Of amounts of which any may be unknown.
class Sum {
public:
    Sum() = default;
    explicit Sum(std::optional<double> amount)
        : known_(amount.value_or(0)), has_known_(amount), has_unknown_(!amount) {}

    void add(const Sum& more, double part = 1) {
        known_ += more.known_ * part;
        has_known_ |= more.has_known_;
        has_unknown_ |= more.has_unknown_;
    }
    // Absent if it has only unknown amounts.
    [[nodiscard]] std::optional<double> value() const {
        return has_unknown_ && !has_known_ ? std::nullopt : std::optional(known_);
    }
    [[nodiscard]] double known() const { return known_; }
    [[nodiscard]] bool is_lower_bound() const { return has_known_ && has_unknown_; }

private:
    double known_ = 0;
    bool has_known_ = false;
    bool has_unknown_ = false;
};

struct Spending {
    double node_hours = 0;
    Sum dollars;

    void add(const Spending& more, double part = 1) {
        node_hours += more.node_hours * part;
        dollars.add(more.dollars, part);
    }
};

// All but the idle nodes' spending are of jobs.
struct Totals {
    std::uint64_t jobs = 0;
    std::array<Spending, magic_enum::enum_count<Fate>()> by_fate;
    double unpriced_node_hours = 0;
    Sum cpu_hours;
    Sum gpu_hours;
    Sum joules;
    Sum grams; // of CO2e
    bool has_measured_energy = false;
    bool has_estimated_energy = false;

    // A job is counted whole, whatever the `part`.
    void add(const Totals& more, double part = 1);
    [[nodiscard]] Spending& of(Fate fate) { return by_fate.at(std::to_underlying(fate)); }
    [[nodiscard]] const Spending& of(Fate fate) const { return by_fate.at(std::to_underlying(fate)); }
    [[nodiscard]] Spending of_jobs() const;
    // "measured", "estimated", "mixed", or nothing
    [[nodiscard]] std::string_view energy_source() const;
};

} // namespace stint::usage
