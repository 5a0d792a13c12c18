#include "meter/sensors.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace stint::meter {
namespace {

struct Backend {
    std::string_view id;
    void (*find)(Discovery&);
    Backends group;
};

// In order of trust: each leaves alone what one before it measures.
constexpr auto all_backends = std::to_array<Backend>({{"powercap_rapl", find_powercap, Backends::CpuEnergy},
                                                      {"perf_rapl", find_perf_events, Backends::CpuEnergy},
                                                      {"nvml", find_nvidia, Backends::GpuOnly},
                                                      {"amdsmi", find_amd, Backends::GpuOnly},
                                                      {"hwmon", find_hwmon, Backends::CpuEnergy},
                                                      {"estimate", find_estimate, Backends::CpuEnergy},
                                                      {"psutil", find_system, Backends::All}});

// An index, a UUID, or the start of one.
bool is_named(const Board& board, std::string_view word) {
    if (const auto index = parse_number<std::size_t>(word)) return *index == board.index;
    return board.uuid.starts_with(word);
}

// A slice is MIG-UUID, or MIG-GPU-UUID/INSTANCE/PART before driver 470.
std::optional<std::string> board_of_slice(const Discovery& found, const std::string& word) {
    if (word.starts_with("MIG-GPU-")) return std::string(cut(word, '/').head.substr(word.find('-') + 1));
    return found.board_of_slice ? found.board_of_slice(word) : std::nullopt;
}

bool has_slice(const Discovery& found, const Board& board, const std::string& word, Words& notes) {
    // A slice that cannot be traced may be on any board.
    if (!word.starts_with("MIG-") || board_of_slice(found, word).value_or(board.uuid) != board.uuid) return false;
    auto note =
        fmt("GPU {} is shared: a MIG slice has no figure of its own, so the whole board's is given.", board.index);
    if (!std::ranges::contains(notes, note)) notes.push_back(std::move(note));
    return true;
}

} // namespace

bool Discovery::has_energy_of(Device device) const {
    return std::ranges::any_of(sources, [&](const Source& source) { return source.has_energy_of(device); });
}

VisibleGpus VisibleGpus::in(const Environment& environment) {
    const auto nvidia = lookup(environment, "CUDA_VISIBLE_DEVICES");
    auto amd = lookup(environment, "ROCR_VISIBLE_DEVICES");
    if (!amd) amd = lookup(environment, "HIP_VISIBLE_DEVICES");
    return {nvidia, amd ? amd : nvidia};
}

void discover(Discovery& found, Backends backends, const std::function<bool(std::string_view backend)>& skips) {
    for (const auto& backend : all_backends) {
        if ((backends == Backends::All || backends == backend.group) && !(skips && skips(backend.id)))
            backend.find(found);
    }
}

std::vector<std::size_t> visible_boards(const Discovery& found, const VisibleGpus& visible, Words& notes) {
    std::set<std::size_t> chosen;
    const auto choose = [&](Board::Vendor vendor, const std::function<bool(const Board&)>& is_meant) {
        bool any = false;
        for (std::size_t at = 0; at < found.boards.size(); ++at) {
            if (found.boards[at].vendor != vendor || !is_meant(found.boards[at])) continue;
            chosen.insert(at);
            any = true;
        }
        return any;
    };
    for (const auto vendor : {Board::Vendor::Nvidia, Board::Vendor::Amd}) {
        const auto& list = vendor == Board::Vendor::Nvidia ? visible.nvidia : visible.amd;
        if (!list) choose(vendor, [](const Board&) { return true; });
        // As in CUDA, the list ends at the first word that names no GPU.
        for (const auto& word : split_list(list.value_or(""), ", ")) {
            if (!choose(vendor, [&](const Board& board) {
                    return is_named(board, word) || has_slice(found, board, word, notes);
                }))
                break;
        }
    }
    return {chosen.begin(), chosen.end()};
}

std::optional<std::string> advice_on_locked_counters(const Discovery& found) {
    const bool is_measured = !found.backends.contains("Estimate") && found.has_energy_of(Device::Cpu);
    if (found.locked_counter.empty() || is_measured) return std::nullopt;
    return fmt("CPU energy is not measured, since only root may read {}. Root can allow it with 'chmod a+r' on the "
               "energy_uj files, or with 'sysctl kernel.perf_event_paranoid=0'.",
               found.locked_counter);
}

} // namespace stint::meter
