#include "core/energy.hpp"

#include <array>

namespace stint {
namespace {

constexpr std::array parts{&Energy::cpu, &Energy::memory, &Energy::gpu};

} // namespace

Microjoules Energy::total() const {
    Microjoules sum;
    for (const auto part : parts) sum.count += (this->*part).value_or(EnergyPart{}).amount.count;
    return sum;
}

std::string_view Energy::source() const {
    bool measured = false;
    bool estimated = false;
    for (const auto part : parts) {
        if (const auto& known = this->*part) (known->is_estimate ? estimated : measured) = true;
    }
    return !estimated ? "measured" : measured ? "mixed" : "estimated";
}

std::optional<double> Energy::grams_of_co2() const {
    if (!grid) return std::nullopt;
    return total().joules() / joules_per_kilowatt_hour * grid->pue * grid->grams_per_kwh;
}

void add_to(std::optional<Energy>& sum, const std::optional<Energy>& more) {
    if (!more) return;
    auto& whole = sum ? *sum : sum.emplace();
    for (const auto part : parts) {
        const auto& added = (*more).*part;
        if (!added) continue;
        const auto before = (whole.*part).value_or(EnergyPart{});
        whole.*part = EnergyPart{{before.amount.count + added->amount.count}, before.is_estimate || added->is_estimate};
    }
    if (whole.basis.empty()) whole.basis = more->basis;
}

std::string with_prefix(double amount, std::string_view unit) {
    constexpr auto prefixes = std::to_array<std::string_view>({"n", "µ", "m", "", "k", "M", "G", "T"});
    std::size_t at = 3;
    for (; amount >= 999.5 && at + 1 < prefixes.size(); ++at) amount /= 1000;
    for (; amount > 0 && amount < 0.9995 && at > 0; --at) amount *= 1000;
    return fmt("{:.{}f} {}{}", amount, amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2, prefixes.at(at), unit);
}

} // namespace stint
