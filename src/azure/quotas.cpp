#include "azure/quotas.hpp"

#include "azure/sizes.hpp"

namespace stint::azure {
namespace {

constexpr auto all_dedicated = "dedicated cores";
constexpr auto all_spot = "spot cores";

// "standardDSv2Family" and "Standard DSv2 Family Cluster Dedicated vCPUs" are the same.
std::string family_key(std::string_view name) {
    auto key = lowercase(name);
    std::erase_if(key, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return key.substr(0, key.find("family"));
}

// A negative limit is none.
std::optional<CoreQuota> quota_in(const Json& record, std::string_view limit, std::string name) {
    if (number_at(record, limit).value_or(-1) < 0) return std::nullopt;
    return CoreQuota{std::move(name), count_at(record, limit), count_at(record, "currentValue")};
}

} // namespace

Quotas Quotas::of_region(std::span<const Json> usages) {
    Quotas quotas;
    for (const auto& usage : usages) {
        const auto type = lowercase(text_at(usage, "type"));
        const auto name = text_at(usage, "name.value");
        const bool is_family = type.contains("/vmfamily/") && !lowercase(name).contains("lowpriority");
        const auto key = is_family                             ? family_key(name)
                         : type.contains("/dedicatedcores/")   ? all_dedicated
                         : type.contains("/lowprioritycores/") ? all_spot
                                                               : "";
        const auto title = text_at(usage, "name.localizedValue");
        if (auto quota = quota_in(usage, "limit", title.empty() ? name : title); quota && !key.empty())
            quotas.by_key_[key] = std::move(*quota);
    }
    return quotas;
}

Quotas Quotas::of_batch_account(const Json& record) {
    Quotas quotas;
    const auto add = [&](const std::string& key, std::optional<CoreQuota> quota) {
        if (quota) quotas.by_key_[key] = std::move(*quota);
    };
    const auto& account = at(record, "properties");
    add(all_dedicated, quota_in(account, "dedicatedCoreQuota", all_dedicated));
    add(all_spot, quota_in(account, "lowPriorityCoreQuota", all_spot));
    if (at(account, "dedicatedCoreQuotaPerVMFamilyEnforced") != true) return quotas;
    for (const auto& family : list_at(account, "dedicatedCoreQuotaPerVMFamily"))
        add(family_key(text_at(family, "name")), quota_in(family, "coreQuota", text_at(family, "name")));
    return quotas;
}

std::vector<CoreQuota> Quotas::all_for(const MachineKind& machine, const Json& sizes) const {
    const auto family = family_key(text_at(size_record(machine.name, sizes), "family"));
    std::vector<CoreQuota> all;
    for (const auto& key : machine.is_spot ? Words{all_spot} : Words{family, all_dedicated}) {
        if (const auto quota = by_key_.find(key); quota != by_key_.end()) all.push_back(quota->second);
    }
    return all;
}

std::optional<CoreQuota> Quotas::tightest(const MachineKind& machine, const Json& sizes) const {
    const auto all = all_for(machine, sizes);
    return all.empty() ? std::nullopt : std::optional(std::ranges::min(all, {}, &CoreQuota::limit));
}

std::optional<std::uint32_t> Quotas::cores_left(const MachineKind& machine, const Json& sizes) const {
    const auto all = all_for(machine, sizes);
    return all.empty() ? std::nullopt : std::optional(std::ranges::min(all, {}, &CoreQuota::left).left());
}

} // namespace stint::azure
