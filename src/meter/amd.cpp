// AMD's GPUs, through AMD SMI. Its energy counter is left alone, since on some cards it sticks.
#include "meter/discovery.hpp"
#include "meter/gpu_library.hpp"

#include <array>

namespace stint::meter {
namespace {

using std::chrono::milliseconds;

constexpr std::uint32_t not_available = 0xFFFF;

// Room for any release's struct, of which only the first few numbers are read.
struct alignas(std::uint64_t) Fields : std::array<std::uint32_t, 128> {};

template <class... Arguments> std::vector<Handle> handles(GpuLibrary& smi, const char* function, Arguments... owner) {
    std::uint32_t count = 0;
    if (!smi.call(function, owner..., &count, static_cast<Handle*>(nullptr))) return {};
    std::vector<Handle> all(count);
    all.resize(smi.call(function, owner..., &count, all.data()) ? count : 0);
    return all;
}

// A card has its current power, its average power, or both.
Value power_of(GpuLibrary& smi, Handle device, std::size_t first_field) {
    Fields fields{};
    if (!smi.call("amdsmi_get_power_info", device, fields.data())) return std::nullopt;
    Value watts;
    for (const auto field : {fields.at(first_field), fields.at(first_field + 1)}) {
        if (field < not_available && watts.value_or(0) == 0) watts = field;
    }
    return watts.transform([](std::uint64_t whole) { return whole * 1'000'000; });
}

void add_board(Discovery& found, const Library& smi, Handle device, std::size_t index, std::size_t first_field) {
    std::array<char, 64> text{};
    auto length = static_cast<std::uint32_t>(text.size() - 1);
    const auto uuid = smi->call("amdsmi_get_gpu_device_uuid", device, &length, text.data()) ? std::string(text.data())
                                                                                            : std::to_string(index);
    const auto board = found.boards.size();
    found.boards.push_back({Board::Vendor::Amd, index, uuid});
    const auto sensor = [&](std::string_view ending, Quantity quantity) {
        return Sensor{fmt("ROCM:{}_{}", uuid, ending), "amdsmi", Device::Gpu, quantity, Role::Plain, {{"uuid", uuid}}};
    };

    ProbedSource power(board, {.shortest = milliseconds(50), .longest = milliseconds(100)});
    if (power_of(*smi, device, first_field) == 0U) {
        found.notes.push_back(fmt("AMD GPU {} reads 0 W: it is the second die of a card, whose dies cannot be told "
                                  "apart. Their power is counted once, with the first.",
                                  index));
    } else {
        power.add(sensor("POWER", Quantity::Power), [=] { return power_of(*smi, device, first_field); });
    }
    power.move_to(found.sources);

    ProbedSource state(board, {.shortest = milliseconds(50)});
    state.add(sensor("UTIL", Quantity::Percent), [=] -> Value {
        Fields fields{};
        const bool known = smi->call("amdsmi_get_gpu_activity", device, fields.data()) && fields[0] <= 100;
        return known ? Value(fields[0]) : std::nullopt;
    });
    state.add(sensor("MEM", Quantity::Memory), [=] -> Value {
        constexpr int vram = 0;
        std::uint64_t used = 0;
        return smi->call("amdsmi_get_gpu_memory_usage", device, vram, &used) ? Value(used) : std::nullopt;
    });
    state.move_to(found.sources);
}

} // namespace

void find_amd(Discovery& found) {
    const auto smi = GpuLibrary::load(
        {"libamd_smi.so", "libamd_smi.so.26", "libamd_smi.so.25", "libamd_smi.so.24", "/opt/rocm/lib/libamd_smi.so"},
        "amdsmi_shut_down");
    constexpr std::uint64_t gpus_only = 2;
    Fields version{};
    if (!smi || !smi->call("amdsmi_init", gpus_only) || !smi->call("amdsmi_get_lib_version", version.data())) return;
    found.backends["AMD ROCM"] = {{"amdsmi_version", fmt("{}.{}.{}", version[0], version[1], version[2])}};
    // Library 25 (ROCm 6.4) put a 64-bit field before the two that every release has.
    const std::size_t first_field = version[0] >= 25 ? 2 : 0;
    std::size_t index = 0;
    for (auto* socket : handles(*smi, "amdsmi_get_socket_handles")) {
        for (auto* device : handles(*smi, "amdsmi_get_processor_handles", socket))
            add_board(found, smi, device, index++, first_field);
    }
}

} // namespace stint::meter
