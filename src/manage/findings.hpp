#pragma once

#include "manage/commands.hpp"

namespace stint::manage {

// Prints a line for each check as it is made.
class Findings {
public:
    // `remedy` is for an error that has no advice of its own.
    Result<> note(std::string_view subject, const Result<std::string>& found, std::string_view remedy = {}) {
        say(fmt("{:<5} {:<11} {}\n", found ? "ok" : "FAIL", subject, found ? *found : found.error().what));
        if (found) return {};
        all_well_ = false;
        if (found.error().fault == Fault::Unreachable) remedy = "check the network, HTTPS_PROXY and SSL_CERT_FILE";
        if (!found.error().advice.empty()) remedy = found.error().advice;
        if (!remedy.empty()) say(fmt("{:<17} {}\n", "", remedy));
        return std::unexpected(found.error());
    }
    [[nodiscard]] bool all_well() const { return all_well_; }

private:
    bool all_well_ = true;
};

} // namespace stint::manage
