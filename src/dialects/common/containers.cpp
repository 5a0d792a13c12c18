#include "dialects/common/containers.hpp"

namespace stint::dialects {

Result<std::string> parse_container_image(std::string_view text) {
    if (text.starts_with("docker://")) text.remove_prefix(std::string_view("docker://").size());
    if (text.ends_with(".sqsh") || text.starts_with('/') || text.starts_with('.') || text.contains("://"))
        return fail(Fault::Input, "a node can only pull an image from a registry");
    if (text.empty() || text.find_first_of(blanks) != std::string_view::npos)
        return fail(Fault::Input, "it is one word");
    const auto [registry, image] = cut(text, '#');
    return image ? fmt("{}/{}", registry.substr(registry.find('@') + 1), *image) : std::string(text);
}

Result<std::vector<Bind>> parse_container_mounts(std::string_view text) {
    std::vector<Bind> binds;
    for (const auto& one : split_list(text)) {
        const auto parts = split(one, ':');
        const auto path = parts[parts.size() > 1 ? 1 : 0];
        if (parts.size() > 3 || parts[0].empty() || !path.starts_with('/'))
            return fail(Fault::Input, "it takes SOURCE:PATH or SOURCE:PATH:ro, where PATH begins with /");
        binds.push_back({std::string(parts[0]), plain_path(path),
                         parts.size() == 3 && std::ranges::contains(split(parts[2], '+'), std::string_view("ro"))});
    }
    return binds;
}

std::string container_text(const CloudSpec& cloud) {
    auto text = cloud.image;
    for (const auto& bind : cloud.binds) text += ',' + bind.path;
    return text;
}

Result<> check_step_container(const CloudSpec& asked, std::string_view running) {
    const auto parts = split(running, ',');
    const auto is_there = [&](const Bind& bind) {
        return plain_path(bind.source) == bind.path || std::ranges::contains(parts, bind.path);
    };
    if ((asked.image.empty() || asked.image == cut(running, ',').head) && std::ranges::all_of(asked.binds, is_there))
        return {};
    return fail(Fault::Input,
                "a step runs in its job's container, so give sbatch the same --container-image and --container-mounts");
}

} // namespace stint::dialects
