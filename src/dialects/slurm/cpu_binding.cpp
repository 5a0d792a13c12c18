#include "dialects/slurm/cpu_binding.hpp"

#include <algorithm>
#include <ranges>

namespace stint::slurm {
namespace {

using Unit = protocol::CpuBinding::Unit;

constexpr std::size_t most_entries = 4096;

struct BindingWord {
    std::string_view names;
    Unit unit;
};
constexpr auto binding_words =
    std::to_array<BindingWord>({{"none no", Unit::Job},
                                {"threads thread rank map_cpu mapcpu mask_cpu maskcpu", Unit::Thread},
                                {"cores core", Unit::Core},
                                {"sockets socket", Unit::Socket},
                                {"ldoms ldom rank_ldom map_ldom mask_ldom", Unit::NumaNode},
                                {"boards board", Unit::Step}});

std::optional<std::vector<std::uint32_t>> parse_mask(std::string_view text) {
    constexpr std::string_view hex_digits = "0123456789abcdef";
    if (text.starts_with("0x")) text.remove_prefix(2);
    std::vector<std::uint32_t> bits;
    for (std::uint32_t place = 0; const char letter : std::views::reverse(text)) {
        const auto nibble = hex_digits.find(letter);
        if (nibble == std::string_view::npos) return std::nullopt;
        for (std::uint32_t bit = 0; bit < 4; ++bit, ++place) {
            if (((nibble >> bit) & 1U) != 0) bits.push_back(place);
        }
    }
    return bits.empty() ? std::nullopt : std::optional(bits);
}

// NUMBER or MASK, perhaps with *COUNT.
bool add_entry(protocol::CpuBinding& binding, std::string_view entry, bool is_mask) {
    const auto [value, times] = cut(entry, '*');
    const auto count = parse_number<std::size_t>(times.value_or("1")).value_or(0);
    const auto units = is_mask
                           ? parse_mask(value)
                           : parse_number<std::uint32_t>(value).transform([](auto one) { return std::vector{one}; });
    if (!units || count == 0 || count > most_entries - binding.chosen.size()) return false;
    binding.chosen.insert(binding.chosen.end(), count, *units);
    return true;
}

} // namespace

Result<protocol::CpuBinding> parse_cpu_binding(std::string_view text) {
    protocol::CpuBinding binding{.text = std::string(text)};
    std::optional<bool> takes_masks;
    for (const auto& word : split_list(lowercase(text))) {
        const auto name = word.substr(0, word.find_first_of(":="));
        const auto is_among = [&](std::string_view names) { return std::ranges::contains(split(names, ' '), name); };
        const auto* const known = std::ranges::find_if(binding_words, is_among, &BindingWord::names);
        bool is_good = true;
        if (is_among("v verbose q quiet")) {
            binding.is_verbose = name.starts_with('v');
        } else if (known == binding_words.end()) {
            is_good = takes_masks && add_entry(binding, word, *takes_masks);
        } else {
            binding.unit = known->unit;
            binding.chosen.clear();
            takes_masks = name.starts_with("ma") ? std::optional(name.starts_with("mask")) : std::nullopt;
            is_good = takes_masks ? name != word && add_entry(binding, word.substr(name.size() + 1), *takes_masks)
                                  : name == word;
        }
        if (!is_good) return fail(Fault::Input, fmt("unrecognized --cpu-bind argument \"{}\"", word));
    }
    return binding;
}

void add_binding_variables(Environment& environment, const protocol::CpuBinding& binding, const Words& masks) {
    // Not the masks, as Slurm has it: a step within this one reads it as its own option.
    environment["SLURM_CPU_BIND"] = binding.text;
    environment["SLURM_CPU_BIND_TYPE"] = "mask_cpu:";
    environment["SLURM_CPU_BIND_LIST"] = join(masks, ",");
    environment["SLURM_CPU_BIND_VERBOSE"] = binding.is_verbose ? "verbose" : "quiet";
}

std::string binding_report(const Job& job, std::uint32_t task, std::uint32_t local_task, std::int32_t pid,
                           std::string_view mask, bool is_set) {
    return fmt("cpu-bind={} - {}, task {:2} {:2} [{}]: mask {}{}\n", is_set ? "MASK" : "NONE", job.placement.node, task,
               local_task, pid, mask, is_set ? " set" : "");
}

} // namespace stint::slurm
