// NVIDIA's GPUs, through NVML. Its few types are restated here, so that building needs no CUDA.
#include "meter/discovery.hpp"
#include "meter/gpu_library.hpp"
#include "meter/power_samples.hpp"

#include <array>
#include <ranges>

namespace stint::meter {
namespace {

using std::chrono::milliseconds;

// Instant power changes every 100 ms. Read at that rate, a burst of one second can be more than 5% out.
constexpr Pace power_pace{.shortest = milliseconds(10), .longest = milliseconds(50)};
// A read of the counter takes 3 ms of CPU time.
constexpr Pace anchor_pace{.shortest = Seconds(10), .longest = Seconds(10), .is_costly = true};
constexpr Pace lone_counter_pace{.shortest = milliseconds(500), .is_costly = true};
constexpr Pace state_pace{.shortest = milliseconds(50)};

constexpr int unsigned_int = 1; // NVML_VALUE_TYPE_UNSIGNED_INT

template <class... Arguments> std::string text_of(GpuLibrary& nvml, std::string_view function, Arguments... arguments) {
    std::array<char, 96> text{};
    nvml.call(function, arguments..., text.data(), static_cast<unsigned>(text.size() - 1));
    return text.data();
}

template <class Number, class... Arguments>
Probe number_probe(const Library& nvml, const char* function, std::uint64_t scale, Arguments... arguments) {
    return [=] -> Value {
        Number number = 0;
        return nvml->call(function, arguments..., &number) ? Value(number * scale) : std::nullopt;
    };
}

Value instant_power(GpuLibrary& nvml, Handle device) {
    struct {
        unsigned id = 186; // NVML_FI_DEV_POWER_INSTANT
        unsigned scope = 0;
        std::int64_t timestamp = 0;
        std::int64_t latency = 0;
        int type = 0;
        int status = 0;
        std::uint64_t value = 0;
    } field;
    if (!nvml.call("nvmlDeviceGetFieldValues", device, 1, &field) || field.status != 0) return std::nullopt;
    return 1000 * (field.type == unsigned_int ? static_cast<std::uint32_t>(field.value) : field.value);
}

// The driver keeps the card's last 119 samples of power, 20 ms apart on an H100, and dates them by the wall clock.
class SampleBuffer {
public:
    SampleBuffer(Library nvml, Handle device) : nvml_(std::move(nvml)), device_(device) {}

    std::vector<PowerSpan> operator()(os::Tick now) {
        const auto date = os::now().time_since_epoch();
        if (Duration(last_seen_) > date) last_seen_ = 0; // the clock was set back
        struct Sample {
            std::uint64_t microseconds;
            std::uint32_t milliwatts;
        };
        std::array<Sample, 256> kept{};
        constexpr int total_power = 0;
        int type = 0;
        auto count = static_cast<unsigned>(kept.size());
        if (!nvml_->call("nvmlDeviceGetSamples", device_, total_power, last_seen_, &type, &count, kept.data()) ||
            type != unsigned_int)
            return {};
        std::vector<PowerSample> samples{{.at = last_at_}};
        for (const auto& sample : kept | std::views::take(count)) {
            if (Duration(sample.microseconds) > date + Seconds(1)) continue; // from before that
            last_seen_ = sample.microseconds;
            last_at_ = now.time_since_epoch() + (Duration(last_seen_) - date);
            samples.push_back({last_at_, std::uint64_t{1000} * sample.milliwatts});
        }
        return spans_of(samples);
    }

private:
    Library nvml_;
    Handle device_;
    std::uint64_t last_seen_ = 0;
    Nanoseconds last_at_{};
};

// The function fills in a row of numbers, of which one is wanted.
template <class Number> Probe field_probe(const Library& nvml, const char* function, Handle device, std::size_t at) {
    return [=] -> Value {
        std::array<Number, 3> fields{};
        return nvml->call(function, device, fields.data()) ? Value(fields.at(at)) : std::nullopt;
    };
}

void add_board(Discovery& found, const Library& nvml, Handle device, unsigned index) {
    auto facts = found.backends["NVIDIA ML"];
    facts["uuid"] = text_of(*nvml, "nvmlDeviceGetUUID", device);
    facts["name"] = text_of(*nvml, "nvmlDeviceGetName", device);
    const auto board = found.boards.size();
    found.boards.push_back({Board::Vendor::Nvidia, index, facts["uuid"]});
    const auto sensor = [&](std::string_view ending, Quantity quantity, Role role = Role::Plain) {
        return Sensor{fmt("CUDA:{}_{}", index, ending), "nvml", Device::Gpu, quantity, role, facts};
    };

    // On Ampere and later the older call gives the last second's average, which smears short bursts.
    ProbedSource power(board, power_pace);
    const bool has_gauge = power.add(sensor("POWER", Quantity::Power), [=] { return instant_power(*nvml, device); }) ||
                           power.add(sensor("POWER", Quantity::Power),
                                     number_probe<unsigned>(nvml, "nvmlDeviceGetPowerUsage", 1000, device));
    power.move_to(found.sources);
    if (has_gauge) found.sources.back().read_spans = SampleBuffer(nvml, device);

    ProbedSource energy(board, has_gauge ? anchor_pace : lone_counter_pace);
    energy.add(sensor("ENERGY", Quantity::Energy, has_gauge ? Role::Anchor : Role::Plain),
               number_probe<std::uint64_t>(nvml, "nvmlDeviceGetTotalEnergyConsumption", 1000, device));
    energy.move_to(found.sources);

    ProbedSource state(board, state_pace);
    state.add(sensor("UTIL", Quantity::Percent),
              field_probe<unsigned>(nvml, "nvmlDeviceGetUtilizationRates", device, 0));
    state.add(sensor("MEM", Quantity::Memory), field_probe<std::uint64_t>(nvml, "nvmlDeviceGetMemoryInfo", device, 2));
    for (int clock = 0; const auto* ending : {"CLOCK_GRAPHICS", "CLOCK_SM", "CLOCK_MEM"}) {
        state.add(sensor(ending, Quantity::Frequency),
                  number_probe<unsigned>(nvml, "nvmlDeviceGetClockInfo", 1000, device, clock++));
    }
    state.move_to(found.sources);
}

} // namespace

void find_nvidia(Discovery& found) {
    const auto nvml = GpuLibrary::load({"libnvidia-ml.so.1"}, "nvmlShutdown");
    unsigned count = 0;
    if (!nvml || !nvml->call("nvmlInit_v2") || !nvml->call("nvmlDeviceGetCount_v2", &count)) return;
    int cuda = 0;
    nvml->call("nvmlSystemGetCudaDriverVersion", &cuda);
    found.backends["NVIDIA ML"] = {{"cuda_version", std::to_string(cuda)},
                                   {"driver_version", text_of(*nvml, "nvmlSystemGetDriverVersion")},
                                   {"source", "NVML"}};
    for (unsigned index = 0; index < count; ++index) {
        if (Handle device = nullptr; nvml->call("nvmlDeviceGetHandleByIndex_v2", index, &device))
            add_board(found, nvml, device, index);
    }
    found.board_of_slice = [nvml](const std::string& uuid) -> std::optional<std::string> {
        Handle slice = nullptr;
        Handle device = nullptr;
        if (!nvml->call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &slice) ||
            !nvml->call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", slice, &device))
            return std::nullopt;
        return text_of(*nvml, "nvmlDeviceGetUUID", device);
    };
}

} // namespace stint::meter
