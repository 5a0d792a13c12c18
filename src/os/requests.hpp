#pragma once

#include "core/error.hpp"

#include <functional>

namespace stint::os {

// As `in_parallel`, for requests that are safe to repeat. One that does not get through is made again while
// most others do, or a long list would never get through a poor network whole.
Result<> request_each(std::size_t count, const std::function<Result<>(std::size_t)>& request, std::size_t width = 8);

} // namespace stint::os
