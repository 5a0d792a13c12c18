#include "azure/sizes.hpp"

#include "azure/records.hpp"

namespace stint::azure {
namespace {

// Standard_HB120-64rs_v3 has the series "hb", the number 120, 64 CPUs switched on, the features "rs" and "v3".
struct SizeName {
    explicit SizeName(std::string_view size) {
        const auto parts = split_list(lowercase(size), "_");
        if (parts.empty()) return;
        const auto& model = parts[parts.size() > 1 ? 1 : 0];
        const auto from = std::min(model.size(), model.find_first_of(digits));
        const auto to = std::min(model.size(), model.find_first_not_of("0123456789-", from));
        const auto numbers = cut(std::string_view(model).substr(from, to - from), '-');
        series = model.substr(0, from);
        number = parse_number<std::uint32_t>(numbers.head).value_or(1);
        constrained = numbers.tail.and_then(parse_number<std::uint32_t>);
        features = model.substr(to);
        if (parts.size() > 2 && parts[2].starts_with('v')) version = parts[2];
    }

    std::string series;
    std::uint32_t number = 1;
    std::optional<std::uint32_t> constrained;
    std::string features;
    std::string version;
};

// A role that covers only the workspace may not list sizes. In the oldest series the number is a model.
std::uint32_t cpus_in_name(std::string_view size) {
    using Models = std::map<std::uint32_t, std::uint32_t>;
    static const Models of_a{{0, 1}, {3, 4}, {4, 8}, {5, 2}, {6, 4}, {7, 8}, {9, 16}, {10, 8}, {11, 16}};
    static const Models of_d{{3, 4}, {4, 8}, {5, 16}, {11, 2}, {12, 4}, {13, 8}, {14, 16}, {15, 20}};
    static const Models of_g{{1, 2}, {2, 4}, {3, 8}, {4, 16}, {5, 32}};
    const SizeName name(size);
    const bool is_first = name.version.empty();
    const auto* const models = is_first && name.series == "a"                                        ? &of_a
                               : (is_first || name.version == "v2") && is_among(name.series, "d ds") ? &of_d
                               : is_first && is_among(name.series, "g gs")                           ? &of_g
                                                                                                     : nullptr;
    const auto whole = models != nullptr && models->contains(name.number) ? models->at(name.number) : name.number;
    return std::max(1U, name.constrained.value_or(whole));
}

MachineKind kind_in(const Json& record, bool is_spot, std::string_view system) {
    MachineKind kind{
        .name = text_at(record, "name"),
        .cpus = std::max(1U, count_at(record, "vCPUs")),
        .gpus = count_at(record, "gpus"),
        .memory = {static_cast<std::uint64_t>(std::max(0.0, number_at(record, "memoryGB").value_or(0)) * 1024)},
        .is_spot = is_spot};
    for (const auto& offer : list_at(record, "estimatedVMPrices.values")) {
        const auto price = number_at(offer, "retailPrice");
        if (price > 0 && is_among(text_at(offer, "osType"), system) &&
            is_among(text_at(offer, "vmTier"), is_spot ? "LowPriority Spot" : "Standard"))
            kind.hourly = std::max(kind.hourly.value_or(Money{}), Money::dollars(price.value_or(0)));
    }
    return kind;
}

} // namespace

const Json& size_record(std::string_view size, const Json& sizes) {
    static const Json unlisted;
    const auto& all = list_at(sizes, "value");
    const auto found =
        std::ranges::find_if(all, [&](const Json& one) { return same_ignoring_case(text_at(one, "name"), size); });
    return found == all.end() ? unlisted : *found;
}

MachineKind kind_of(const std::string& size, bool is_spot, const Json& sizes, std::string_view system) {
    const auto& record = size_record(size, sizes);
    return record.is_null() ? MachineKind{.name = size, .cpus = cpus_in_name(size), .is_spot = is_spot}
                            : kind_in(record, is_spot, system);
}

std::vector<MachineKind> usable_kinds(const Json& sizes, bool is_spot) {
    std::vector<MachineKind> kinds;
    for (const auto& record : list_at(sizes, "value")) {
        const auto& types = list_at(record, "supportedComputeTypes");
        const bool is_arm = SizeName(text_at(record, "name")).features.contains('p');
        if (!is_arm && (types.empty() || std::ranges::contains(types, Json("AmlCompute"))) &&
            (!is_spot || at(record, "lowPriorityCapable") != false))
            kinds.push_back(kind_in(record, is_spot, "Linux"));
    }
    return kinds;
}

std::vector<MachineKind> kinds_cheaper_than(const std::vector<Partition>& partitions, const Json& sizes) {
    std::vector<MachineKind> kinds;
    for (const bool is_spot : {false, true}) {
        std::optional<Money> dearest;
        for (const auto& partition : partitions) {
            if (partition.machine.is_spot == is_spot) dearest = std::max(dearest, partition.machine.hourly);
        }
        for (auto& kind : dearest ? usable_kinds(sizes, is_spot) : std::vector<MachineKind>{}) {
            if (kind.gpus == 0 && kind.hourly && kind.hourly < dearest) kinds.push_back(std::move(kind));
        }
    }
    return kinds;
}

bool has_infiniband(std::string_view size) { return SizeName(size).features.contains('r'); }

bool is_burstable(std::string_view size) { return SizeName(size).series == "b"; }

} // namespace stint::azure
