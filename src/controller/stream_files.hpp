// Where the streams of a job elsewhere go on this machine. Its node has no say in that.
#pragma once

#include "engines/remote/host.hpp"

namespace stint::controller {

engines::remote::StreamFiles locate_streams(const Job& job);
// For what the job's own output cannot say, since it never ran or its node is gone.
Result<> append_error(const Job& job, const std::string& message, std::uint32_t umask);

} // namespace stint::controller
