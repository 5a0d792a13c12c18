// The commands of a real Slurm. They wait for its controller.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"

namespace stint::engines::slurm {

struct Installation {
    std::string folder;        // of sbatch and the rest
    std::string configuration; // slurm.conf, if they need to be told

    // What the command printed, if it succeeded.
    [[nodiscard]] Result<std::string> run(Words command, const std::string& directory = "/") const;
    // The lines after the header. The last of the `fields` may have any character but a line break.
    [[nodiscard]] Result<std::vector<Words>> table(Words command, std::size_t fields) const;
    // Fails for any sbatch that leads back to stint.
    [[nodiscard]] Result<std::string> version() const;
};

// The first on the search path that is not stint, however it is linked, copied or wrapped.
Result<Installation> find_installation(std::string_view search_path, std::string configuration);

} // namespace stint::engines::slurm
