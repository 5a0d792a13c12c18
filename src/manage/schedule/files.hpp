#pragma once

#include "manage/fleet.hpp"

namespace stint::manage {

// A template or a parameter file, with the parameter file that --parameters names.
class ScheduleFile {
public:
    static Result<ScheduleFile> read(const std::string& path, const Arguments& arguments);
    // `instance` matters only in a file that has several.
    [[nodiscard]] Result<compute::Plan> plan_for(const std::string& instance, compute::Moment now) const;

private:
    std::string path_;
    Json document_;
    Json parameters_;
};

} // namespace stint::manage
