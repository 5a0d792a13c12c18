#include "meter/processor.hpp"

#include "meter/kernel_file.hpp"

#include <algorithm>
#include <map>
#include <sys/sysinfo.h>

namespace stint::meter {

Processor parse_processor(std::string_view text) {
    std::map<std::string_view, std::string_view> fields;
    for (const auto line : split(text, '\n')) {
        const auto [key, value] = cut(line, ':');
        fields.emplace(trim(key), trim(value.value_or("")));
    }
    const auto number = [&](std::string_view key) { return parse_number<std::uint32_t>(fields[key]).value_or(0); };
    return {.model_name = std::string(fields["model name"]),
            .vendor = std::string(fields["vendor_id"]),
            .family = number("cpu family"),
            .model = number("model"),
            .threads_per_core = std::max(1U, number("siblings") / std::max(1U, number("cpu cores"))),
            .megahertz = parse_number<double>(fields["cpu MHz"])};
}

const Processor& this_processor() {
    static const Processor processor = [] {
        auto file = KernelFile::open("/proc/cpuinfo");
        return parse_processor(file ? file->text(1024) : ""); // the first CPU is enough, and all would be slow
    }();
    return processor;
}

Bytes installed_memory() {
    struct sysinfo info{};
    sysinfo(&info);
    return {std::uint64_t{info.totalram} * info.mem_unit};
}

} // namespace stint::meter
