// Waiting for Azure, in sight of the user.
#pragma once

#include "manage/fleet.hpp"
#include "os/host.hpp"

namespace stint::manage {

inline constexpr Option no_wait_option{"no-wait", 0, "", "return once Azure has accepted the request"};
inline constexpr Option timeout_option{"timeout", 0, "TIME", "stop waiting after this long; 30m by default"};

// Paces a loop that asks Azure again and again.
class Patience {
public:
    // For as long as --timeout says. With neither that nor a `usual` limit, for ever.
    Patience(const Arguments& arguments, std::optional<Seconds> usual);

    // Prints the status when it has changed, and now and then besides.
    void report(const std::string& status);
    // Waits, a little longer each time. False once the time is up.
    bool pause();
    [[nodiscard]] std::string elapsed() const;

private:
    os::Tick began_ = os::tick();
    std::optional<Seconds> limit_;
    Duration delay_ = std::chrono::milliseconds(50);
    std::string status_;
    os::Tick reported_;
};

// Gives the compute as it is once the operation has succeeded: absent if it is gone. Otherwise the error has
// Azure's reasons. `deed` is as in "creating gpu".
Result<std::optional<Compute>> await_operation(const Fleet& fleet, const std::string& name,
                                               const azure::Operation& operation, const std::string& deed,
                                               const Arguments& arguments);
// True, after saying so, if the user does not wait for the deed.
bool leaves_it_to_azure(const Arguments& arguments, const std::string& name, const std::string& deed);

} // namespace stint::manage
