#include "os/requests.hpp"

#include "os/thread_pool.hpp"

#include <atomic>

namespace stint::os {

Result<> request_each(std::size_t count, const std::function<Result<>(std::size_t)>& request, std::size_t width) {
    std::atomic<std::ptrdiff_t> retries = std::min<std::ptrdiff_t>(3, static_cast<std::ptrdiff_t>(count) - 1);
    return in_parallel(
        count,
        [&](std::size_t at) {
            auto done = request(at);
            while (!done && done.error().fault == Fault::Unreachable && retries-- > 0) done = request(at);
            if (done) ++retries;
            return done;
        },
        width);
}

} // namespace stint::os
