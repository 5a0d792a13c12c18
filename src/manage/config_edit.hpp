#pragma once

#include "controller/config.hpp"
#include "os/fd.hpp"

#include <functional>

namespace stint::manage {

// Changes config.toml line by line, so that its owner's comments and layout stay. Holds off other edits
// for as long as it lives.
class ConfigEdit {
public:
    static Result<ConfigEdit> open(const std::string& path);

    [[nodiscard]] const controller::Config& before() const { return before_; }
    void add_cluster(const std::string& name, const std::vector<std::pair<std::string, std::string>>& settings);
    void remove_cluster(const std::string& name);
    // Empty for none.
    void set_default(const std::string& name);
    // Writes the file only if it is sound, and `is_right` of what it now says.
    Result<> save(const std::function<bool(const controller::Config&)>& is_right) const;

private:
    std::string path_;
    os::Fd lock_;
    Words lines_;
    std::string line_end_ = "\n";
    controller::Config before_;
};

} // namespace stint::manage
