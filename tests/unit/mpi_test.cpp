#include "dialects/slurm/cpu_binding.hpp"
#include "mpi/pmi_wire.hpp"
#include "os/files.hpp"
#include "os/memory.hpp"
#include "support.hpp"

namespace stint::mpi {
namespace {

TEST(PmiWire, AMessageIsTakenOnlyOnceItIsWhole) {
    for (const auto version : {PmiVersion::One, PmiVersion::Two}) {
        const auto text = spell("put", {{"key", "k"}, {"value", "a b;c=d"}}, version);
        std::string bytes;
        for (const char letter : text) {
            EXPECT_EQ(take_message(bytes, version).value(), std::nullopt);
            bytes += letter;
        }
        bytes += "next";
        EXPECT_EQ(take_message(bytes, version).value(), (Fields{{"cmd", "put"}, {"key", "k"}, {"value", "a b;c=d"}}));
        EXPECT_EQ(bytes, "next");
    }
}

TEST(PmiWire, NodesWithAsManyRanksShareAnEntryOfTheMapping) {
    EXPECT_EQ(process_mapping({4, 4, 3}), "(vector,(0,2,4),(2,1,3))");
}

TEST(CpuBinding, ListsRunOnAcrossCommas) {
    const auto binding = slurm::parse_cpu_binding("V,mask_cpu:0x5*2,F0,quiet").value();
    EXPECT_EQ(binding.chosen, (std::vector<std::vector<std::uint32_t>>{{0, 2}, {0, 2}, {4, 5, 6, 7}}));
    EXPECT_FALSE(binding.is_verbose);
    for (const auto* text : {"map_cpu", "map_cpu:a", "cores,1", "cores:1", "mask_cpu:0", "map_cpu:1*99999"})
        EXPECT_EQ(fault_of(slurm::parse_cpu_binding(text)), Fault::Input) << text;
}

TEST(MemoryRoom, IsThatOfTheTightestGroupLessWhatIsNotCache) {
    const TemporaryFolder root;
    const auto put = [&](const Environment& files) {
        for (const auto& [name, text] : files) {
            const auto path = os::absolute_path(name, root.path());
            os::make_directories(os::parent_directory(path), 0700).value();
            os::write_file(path, text).value();
        }
        const auto room = os::memory_room(root.path());
        return std::pair(room.total.count, room.available.count);
    };
    using Room = std::pair<std::uint64_t, std::uint64_t>;
    EXPECT_EQ(put({{"proc/meminfo", "MemTotal:   100 kB\nMemAvailable:  40 kB\nSwapFree: 10 kB\n"}}),
              Room(102'400, 51'200));
    EXPECT_EQ(put({{"proc/self/cgroup", "0::/user/job\n"},
                   {"sys/fs/cgroup/user/job/memory.max", "max\n"},
                   {"sys/fs/cgroup/user/memory.max", "9000\n"},
                   {"sys/fs/cgroup/user/memory.current", "8000\n"},
                   {"sys/fs/cgroup/user/memory.stat", "inactive_file 300\nactive_file 200\n"}}),
              Room(9000, 1500));
    EXPECT_EQ(put({{"proc/self/cgroup", "4:memory:/\n"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n"},
                   {"sys/fs/cgroup/memory/memory.usage_in_bytes", "690\n"},
                   {"sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 20\n"}}),
              Room(700, 30));
}

} // namespace
} // namespace stint::mpi
