#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"
#include "os/host.hpp"

namespace stint::controller {

// Jobs' environments, which may hold secrets and so stay out of the ledger. Files are named by their
// content: jobs from one shell share one, and only the first pays for putting it on disk.
class Spool {
public:
    explicit Spool(std::string folder);

    Result<std::string> store(const Inheritance& inheritance);
    [[nodiscard]] Result<Inheritance> load(const std::string& name) const;
    [[nodiscard]] bool has(const std::string& name) const { return last_needed_.contains(name); }
    // Says that a job needs the file now, or did until now.
    void touch(const std::string& name);
    // Removes the files that have not been needed for as long as a job can be requeued.
    void sweep(os::Tick now);

private:
    std::string folder_;
    std::map<std::string, os::Tick> last_needed_;
};

} // namespace stint::controller
