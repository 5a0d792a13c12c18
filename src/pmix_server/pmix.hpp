// What we use of the PMIx Standard's ABI, which is stable. conda-forge's libpmix comes without headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <sys/types.h>

namespace stint::pmix {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status not_supported = -47;
inline constexpr Status done_already = -157; // so no callback follows

enum Type : std::uint16_t { Bool = 1, String = 3, Uint16 = 13, Uint32 = 14, Array = 39, Rank = 40, Regex = 49 };

struct Proc {
    std::array<char, 256> nspace{};
    std::uint32_t rank = 0;
};
// Ranks from here up stand for groups.
inline constexpr std::uint32_t first_special_rank = UINT32_MAX - 50;

struct Info;
struct DataArray {
    Type type = Array;
    std::size_t size = 0;
    Info* array = nullptr;
};

using OpCallback = void (*)(Status, void*);
using Release = void (*)(void*);
using ModexCallback = void (*)(Status, const char*, std::size_t, void*, Release, void*);

// The library takes what is null as not supported.
struct ServerModule {
    Status (*client_connected)(const Proc*, void*, OpCallback, void*) = nullptr;
    Status (*client_finalized)(const Proc*, void*, OpCallback, void*) = nullptr;
    Status (*abort)(const Proc*, void*, int, const char*, Proc*, std::size_t, OpCallback, void*) = nullptr;
    Status (*fence)(const Proc*, std::size_t, const Info*, std::size_t, char*, std::size_t, ModexCallback,
                    void*) = nullptr;
    std::array<void*, 15> from_direct_modex_to_allocate{};
    Status (*job_control)(const Proc*, const Proc*, std::size_t, const Info*, std::size_t, void*, void*) = nullptr;
    std::array<void*, 44> the_rest{};
};

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
const char* PMIx_Error_string(Status);
void* PMIx_Info_list_start();
Status PMIx_Info_list_add(void* list, const char* key, const void* value, Type);
Status PMIx_Info_list_convert(void* list, DataArray*);
void PMIx_Info_list_release(void* list);
void PMIx_Data_array_destruct(DataArray*);
Status PMIx_generate_regex(const char* hosts, char** regex);
Status PMIx_generate_ppn(const char* ranks, char** regex);
Status PMIx_server_init(ServerModule*, Info*, std::size_t);
Status PMIx_server_register_nspace(const char* nspace, int local_ranks, Info*, std::size_t, OpCallback, void*);
Status PMIx_server_register_client(const Proc*, uid_t, gid_t, void*, OpCallback, void*);
Status PMIx_server_setup_fork(const Proc*, char*** environment);
Status PMIx_server_finalize();
}
// NOLINTEND(readability-identifier-naming)

} // namespace stint::pmix
