#include "meter/cuda_load.hpp"

#include "core/text.hpp"

#include <array>

namespace stint::meter {
namespace {

// Each thread iterates x * x - 1.9, which stays small and never settles, four at a time. The sum is never 100, but the
// compiler cannot know that.
constexpr const char* burn_kernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry burn(.param .u64 nowhere)
{
    .reg .pred %p;
    .reg .f32 %x<4>;
    .reg .u32 %n;
    .reg .u64 %a;
    mov.u32 %n, %tid.x;
    cvt.rn.f32.u32 %x0, %n;
    mul.f32 %x0, %x0, 0.003;
    add.f32 %x1, %x0, 0.1;
    add.f32 %x2, %x0, 0.2;
    add.f32 %x3, %x0, 0.3;
    mov.u32 %n, 16384;
again:
    fma.rn.f32 %x0, %x0, %x0, -1.9;
    fma.rn.f32 %x1, %x1, %x1, -1.9;
    fma.rn.f32 %x2, %x2, %x2, -1.9;
    fma.rn.f32 %x3, %x3, %x3, -1.9;
    sub.u32 %n, %n, 1;
    setp.ne.u32 %p, %n, 0;
    @%p bra again;
    add.f32 %x0, %x0, %x1;
    add.f32 %x2, %x2, %x3;
    add.f32 %x0, %x0, %x2;
    setp.eq.f32 %p, %x0, 100.0;
    ld.param.u64 %a, [nowhere];
    @%p st.global.f32 [%a], %x0;
    ret;
}
)";

template <class... Arguments>
Result<> call_driver(GpuLibrary& driver, std::string_view function, Arguments... arguments) {
    return driver.call(function, arguments...) ? Result<>()
                                               : fail(Fault::System, fmt("the CUDA driver's {} failed", function));
}

} // namespace

Result<CudaLoad> CudaLoad::prepare() {
    CudaLoad load;
    load.driver_ = GpuLibrary::load({"libcuda.so.1"}, "");
    if (!load.driver_) return fail(Fault::System, "the CUDA driver, libcuda.so.1, is not there");
    auto& driver = *load.driver_;
    int device = 0;
    std::array<unsigned char, 16> uuid{};
    Handle context = nullptr;
    Handle module = nullptr;
    TRY(call_driver(driver, "cuInit", 0U));
    TRY(call_driver(driver, "cuDeviceGet", &device, 0));
    TRY(call_driver(driver, "cuDeviceGetUuid", uuid.data(), device));
    TRY(call_driver(driver, "cuDevicePrimaryCtxRetain", &context, device));
    TRY(call_driver(driver, "cuCtxSetCurrent", context));
    TRY(call_driver(driver, "cuModuleLoadData", &module, burn_kernel));
    TRY(call_driver(driver, "cuModuleGetFunction", &load.kernel_, module, "burn"));
    load.uuid_ = "GPU";
    for (std::size_t at = 0; at < uuid.size(); ++at)
        load.uuid_ += fmt("{}{:02x}", at == 0 || at == 4 || at == 6 || at == 8 || at == 10 ? "-" : "", uuid.at(at));
    return load;
}

Result<> CudaLoad::run_until(os::Tick end) {
    constexpr unsigned blocks = 2048; // a few milliseconds of a data centre's card
    constexpr unsigned threads = 256;
    std::uint64_t nowhere = 0;
    std::array<void*, 1> parameters{&nowhere};
    while (os::tick() < end) {
        TRY(call_driver(*driver_, "cuLaunchKernel", kernel_, blocks, 1U, 1U, threads, 1U, 1U, 0U, Handle{},
                        parameters.data(), Handle{}));
        TRY(call_driver(*driver_, "cuCtxSynchronize"));
    }
    return {};
}

} // namespace stint::meter
