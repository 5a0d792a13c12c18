#pragma once

#include "manage/commands.hpp"

namespace stint::manage {

// Prints a line for each check as it is made, and keeps a report that may be shown to anyone.
class Findings {
public:
    // The text may have names, so the report gets only how it went. `remedy` is for an error that has no advice.
    Result<> note(std::string_view subject, const Result<std::string>& found, std::string_view remedy = {});

    // The texts of these four go into the report, so they must be ours alone.
    Result<> check(std::string_view subject, bool held, std::string_view if_so, std::string_view if_not);
    void warn(std::string_view subject, std::string_view text) { add("warn", subject, text, text); }
    void skip(std::string_view subject, std::string_view why) { add("skip", subject, why, why); }
    void record(std::string_view subject, std::string_view fact);

    [[nodiscard]] bool all_well() const { return all_well_; }
    [[nodiscard]] const std::string& report() const { return report_; }

private:
    void add(std::string_view verdict, std::string_view subject, std::string_view text, std::string_view reported);

    bool all_well_ = true;
    std::string report_;
};

} // namespace stint::manage
