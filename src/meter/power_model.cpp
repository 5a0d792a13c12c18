#include "meter/power_model.hpp"

#include "meter/kernel_file.hpp"

#include <algorithm>
#include <array>

namespace stint::meter {
namespace {

constexpr double usual_memory_watts_per_gb = 0.284;

struct Chip {
    std::string_view mark; // in its model name
    double tdp;
    double cores;
};

// Azure's custom parts have no data sheet; their TDPs are from the lists of Boavizta and CodeCarbon.
constexpr auto chips = std::to_array<Chip>({{"7551", 180, 32},
                                            {"7V12", 240, 64},
                                            {"7V13", 240, 64},
                                            {"7V73X", 280, 64},
                                            {"7763", 280, 64},
                                            {"9V33X", 400, 96},
                                            {"9684X", 400, 96},
                                            {"8168", 205, 24},
                                            {"8272CL", 195, 26},
                                            {"8370C", 270, 32},
                                            {"8473C", 350, 52},
                                            {"8480", 350, 56}});

struct Generation {
    std::string_view vendor;
    std::uint32_t family;
    std::uint32_t first_model;
    std::uint32_t last_model;
    Chip typical; // a common server part
};

constexpr std::string_view amd = "AuthenticAMD";
constexpr std::string_view intel = "GenuineIntel";
constexpr auto generations = std::to_array<Generation>({{amd, 23, 0x00, 0x0F, {"EPYC Naples", 180, 32}},
                                                        {amd, 23, 0x30, 0x3F, {"EPYC Rome", 225, 64}},
                                                        {amd, 25, 0x00, 0x0F, {"EPYC Milan", 280, 64}},
                                                        {amd, 25, 0x10, 0x1F, {"EPYC Genoa", 360, 96}},
                                                        {amd, 26, 0x00, 0x0F, {"EPYC Turin", 500, 128}},
                                                        {intel, 6, 79, 79, {"Xeon Broadwell", 145, 18}},
                                                        {intel, 6, 85, 85, {"Xeon Skylake", 205, 24}},
                                                        {intel, 6, 106, 106, {"Xeon Ice Lake", 270, 32}},
                                                        {intel, 6, 143, 143, {"Xeon Sapphire Rapids", 350, 56}},
                                                        {intel, 6, 207, 207, {"Xeon Emerald Rapids", 350, 64}}});

struct Series {
    std::string_view name; // a size's, without its numbers of CPUs
    double sockets;
    double tdp;          // of each, unless the CPU's own model is known
    double largest_size; // in vCPUs, which has the whole host
};

constexpr auto all_series = std::to_array<Series>({{"hbrs", 2, 180, 60},
                                                   {"hbrs_v2", 2, 240, 120},
                                                   {"hbrs_v3", 2, 280, 120},
                                                   {"hbrs_v4", 2, 400, 176},
                                                   {"hxrs", 2, 400, 176},
                                                   {"hcrs", 2, 205, 44},
                                                   {"fs_v2", 2, 205, 72},
                                                   {"ds_v5", 2, 270, 96},
                                                   {"dds_v5", 2, 270, 96},
                                                   {"das_v5", 1, 280, 96},
                                                   {"dads_v5", 1, 280, 96},
                                                   {"ncas_t4_v3", 1, 240, 64},
                                                   {"ncads_a100_v4", 2, 240, 96},
                                                   {"ndasr_v4", 2, 240, 96},
                                                   {"ndamsr_a100_v4", 2, 240, 96},
                                                   {"ndisr_h100_v5", 2, 350, 96}});

struct Size {
    std::string series;
    double vcpus = 0;  // that it pays for
    double usable = 0; // fewer in a size such as HB120-16rs_v3
};

Size parse_size(std::string_view text) {
    const auto lowered = lowercase(text);
    std::string_view rest = lowered;
    if (rest.starts_with("standard_")) rest.remove_prefix(rest.find('_') + 1);
    Size size{std::string(rest.substr(0, rest.find_first_of(digits)))};
    size.usable = size.vcpus = static_cast<double>(take_number(rest));
    if (rest.starts_with('-')) size.usable = static_cast<double>(take_number(rest));
    size.series += rest;
    return size;
}

const Chip* chip_of(const Processor& processor) {
    const auto* chip =
        std::ranges::find_if(chips, [&](const Chip& known) { return processor.model_name.contains(known.mark); });
    return chip == chips.end() ? nullptr : chip;
}

PowerModel by_size(const std::string& vm_size, const Processor& processor) {
    const auto size = parse_size(vm_size);
    const auto* series = std::ranges::find(all_series, size.series, &Series::name);
    if (series == all_series.end() || size.usable <= 0) return {};
    const auto* chip = chip_of(processor);
    const double tdp = chip != nullptr ? chip->tdp : series->tdp;
    return {.cpu_tdp = series->sockets * tdp * size.vcpus / series->largest_size,
            .load_scale = size.usable / size.vcpus,
            .basis = fmt("{}: {} of {} vCPUs of {} x {} W", vm_size, size.vcpus, series->largest_size, series->sockets,
                         tdp)};
}

PowerModel by_processor(const Processor& processor, double cpus) {
    const auto* chip = chip_of(processor);
    const auto* generation = std::ranges::find_if(generations, [&](const Generation& known) {
        return known.vendor == processor.vendor && known.family == processor.family &&
               processor.model >= known.first_model && processor.model <= known.last_model;
    });
    if (chip == nullptr && generation == generations.end()) {
        constexpr double azure_average = 3.5; // Cloud Carbon Footprint's, at full load
        return {.cpu_tdp = azure_average * cpus,
                .basis = fmt("an unlisted CPU: {} threads at the average {} W", cpus, azure_average)};
    }
    const auto& part = chip != nullptr ? *chip : generation->typical;
    const double cores = cpus / processor.threads_per_core;
    return {.cpu_tdp = part.tdp * cores / part.cores,
            .basis = fmt("{}: {} of {} cores of {} W",
                         chip != nullptr ? processor.model_name : fmt("a typical {}", part.mark), cores, part.cores,
                         part.tdp)};
}

} // namespace

double PowerModel::cpu_watts(double load) const {
    constexpr std::array loads{0.0, 0.1, 0.5, 1.0};
    constexpr std::array ratios{0.12, 0.32, 0.75, 1.02};
    load = std::clamp(load * load_scale, 0.0, 1.0);
    std::size_t above = 1;
    while (load > loads.at(above)) ++above;
    const auto along = (load - loads.at(above - 1)) / (loads.at(above) - loads.at(above - 1));
    return cpu_tdp * std::lerp(ratios.at(above - 1), ratios.at(above), along);
}

PowerModel model_power(const EstimateInputs& inputs, const Processor& processor, std::size_t cpus, Bytes memory) {
    auto model =
        inputs.cpu_tdp ? PowerModel{.cpu_tdp = *inputs.cpu_tdp, .basis = "as set"} : by_size(inputs.vm_size, processor);
    if (model.basis.empty()) model = by_processor(processor, static_cast<double>(cpus));
    const auto gigabytes = static_cast<double>(memory.count) / (1U << 30U);
    const auto each = inputs.memory_watts_per_gb.value_or(usual_memory_watts_per_gb);
    model.memory_watts = gigabytes * each;
    model.basis = fmt("the load, a CPU TDP of {} W ({}) and {:.1f} GB of memory at {} W/GB",
                      std::round(10 * model.cpu_tdp) / 10, model.basis, gigabytes, each);
    return model;
}

} // namespace stint::meter
