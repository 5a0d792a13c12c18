// What the GPU backends share: a vendor's library, loaded at run time, and sensors that are probed one by one.
#pragma once

#include "meter/sensor.hpp"

namespace stint::meter {

class GpuLibrary {
public:
    // Null if none of `names` is there. `shut_down` is called when the last user has gone.
    static std::shared_ptr<GpuLibrary> load(std::initializer_list<const char*> names, const char* shut_down);

    GpuLibrary(void* handle, const char* shut_down) : handle_(handle), shut_down_(shut_down) {}
    GpuLibrary(const GpuLibrary&) = delete;
    GpuLibrary& operator=(const GpuLibrary&) = delete;
    ~GpuLibrary();

    // True if the library has the function and it returned 0, which is success for both vendors.
    template <class... Arguments> bool call(std::string_view function, Arguments... arguments) {
        const auto found = reinterpret_cast<int (*)(Arguments...)>(find(function));
        return found != nullptr && found(arguments...) == 0;
    }

private:
    void* find(std::string_view function);

    void* handle_; // never closed: these libraries leave threads and exit handlers behind
    const char* shut_down_;
    std::map<std::string, void*, std::less<>> functions_;
};

using Library = std::shared_ptr<GpuLibrary>;
using Handle = void*; // of a device
using Value = std::optional<std::uint64_t>;
using Probe = std::move_only_function<Value()>;

// Gathers the calls that a device answers into one source.
class ProbedSource {
public:
    ProbedSource(std::size_t board, Pace pace) : source_{.pace = pace, .board = board} {}

    // False if the device does not answer it. Energy is taken for a counter.
    bool add(Sensor sensor, Probe probe);
    void move_to(std::vector<Source>& sources);

private:
    Source source_;
    std::vector<std::move_only_function<Reading()>> readers_;
};

} // namespace stint::meter
