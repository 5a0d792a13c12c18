#include "meter/gpu_library.hpp"

#include "meter/counter.hpp"

#include <dlfcn.h>

namespace stint::meter {

std::shared_ptr<GpuLibrary> GpuLibrary::load(std::initializer_list<const char*> names, const char* shut_down) {
    for (const auto* name : names) {
        if (auto* handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL)) return std::make_shared<GpuLibrary>(handle, shut_down);
    }
    return nullptr;
}

GpuLibrary::~GpuLibrary() { call(shut_down_); }

void* GpuLibrary::find(std::string_view function) {
    if (const auto known = functions_.find(function); known != functions_.end()) return known->second;
    const std::string name(function);
    return functions_[name] = dlsym(handle_, name.c_str());
}

bool ProbedSource::add(Sensor sensor, Probe probe) {
    if (!probe()) return false;
    if (sensor.quantity == Quantity::Energy)
        readers_.emplace_back(
            [probe = std::move(probe), counter = Counter()] mutable { return counter.take(probe()); });
    else readers_.emplace_back([probe = std::move(probe)] mutable { return Reading::of(probe()); });
    source_.sensors.push_back(std::move(sensor));
    return true;
}

void ProbedSource::move_to(std::vector<Source>& sources) {
    if (readers_.empty()) return;
    source_.read = [readers = std::move(readers_)](os::Tick, std::span<Reading> readings) mutable {
        for (std::size_t at = 0; at < readers.size(); ++at) readings[at] = readers[at]();
    };
    sources.push_back(std::move(source_));
}

} // namespace stint::meter
