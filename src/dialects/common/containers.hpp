// pyxis's words for containers.
#pragma once

#include "core/cloud.hpp"
#include "core/error.hpp"

namespace stint::dialects {

// From [docker://][USER@][REGISTRY#]IMAGE[:TAG], as Docker names it.
Result<std::string> parse_container_image(std::string_view text);
// SOURCE[:PATH[:FLAGS]],...
Result<std::vector<Bind>> parse_container_mounts(std::string_view text);

// Tells a job's steps what it runs in.
inline constexpr auto container_variable = "STINT_CONTAINER";
std::string container_text(const CloudSpec& cloud);
// A step cannot have another container than its job, which `running` describes.
Result<> check_step_container(const CloudSpec& asked, std::string_view running);

} // namespace stint::dialects
