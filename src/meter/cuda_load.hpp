#pragma once

#include "core/error.hpp"
#include "meter/gpu_library.hpp"

namespace stint::meter {

// Arithmetic for the first visible NVIDIA GPU. The driver compiles it, so no CUDA toolkit is needed.
class CudaLoad {
public:
    static Result<CudaLoad> prepare();

    // As NVML has it.
    [[nodiscard]] const std::string& uuid() const { return uuid_; }
    // On the thread that prepared it.
    Result<> run_until(os::Tick end);

private:
    Library driver_;
    Handle kernel_ = nullptr;
    std::string uuid_;
};

} // namespace stint::meter
