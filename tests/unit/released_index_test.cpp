#include "os/files.hpp"
#include "projects/index.hpp"
#include "support.hpp"

#include <filesystem>

namespace stint::projects {
namespace {

TEST(ReleasedIndex, KnowsWhichJobWroteAFile) {
    int opened = 0;
    for (const auto& release : std::filesystem::directory_iterator(STINT_SOURCE "/tests/releases")) {
        if (!os::exists(release.path() / "state/files.db")) continue;
        const TemporaryFolder folder;
        std::filesystem::copy(release.path() / "state", folder.path());
        Index index(folder.path());
        EXPECT_TRUE(index.use([&](ledger::Database& database) -> Result<> {
            EXPECT_TRUE(TRY(origin_of(database, "/mnt/work/result")).has_value()) << release.path();
            return {};
        }));
        ++opened;
    }
    EXPECT_GT(opened, 0);
}

} // namespace
} // namespace stint::projects
