#include "azure/environments.hpp"

#include "azure/json.hpp"

namespace stint::azure {

std::optional<EnvironmentVersion> EnvironmentVersion::parse(std::string_view text) {
    const auto parts = split_list(text.substr(text.starts_with("azureml:") ? 8 : 0), ":");
    if (parts.size() != 2 || text.contains('/')) return std::nullopt;
    return EnvironmentVersion{parts[0], parts[1]};
}

std::string Environments::id_of(const std::string& name) const {
    return fmt("{}/environments/{}", workspace_->id(), url_encoded(name));
}

Result<Json> Environments::get(const std::string& path) const {
    auto record = workspace_->arm("GET", path);
    return !record && record.error().fault == Fault::Missing ? Json() : std::move(record);
}

Result<Words> Environments::names() const {
    Words names;
    for (const auto& record : TRY(workspace_->pages(workspace_->session_.cloud.arm,
                                                    workspace_->arm_url(workspace_->id() + "/environments"))))
        names.push_back(text_at(record, "name"));
    return names;
}

Result<Json> Environments::find(const EnvironmentVersion& environment) const {
    return get(fmt("{}/versions/{}", id_of(environment.name), url_encoded(environment.version)));
}

Result<Json> Environments::find_latest(const std::string& name) const {
    const auto page = TRY(get(id_of(name) + "/versions?$orderBy=createdtime%20desc&$top=1"));
    return list_at(page, "value").empty() ? Json() : list_at(page, "value").front();
}

Result<std::string> Environments::next_version(const std::string& name) const {
    const auto next = text_at(TRY(get(id_of(name))), "properties.nextVersion");
    return next.empty() ? "1" : next;
}

Result<> Environments::put(const EnvironmentVersion& environment, const Json& properties) const {
    const auto put =
        workspace_->arm("PUT", fmt("{}/versions/{}", id_of(environment.name), url_encoded(environment.version)),
                        json_text({{"properties", properties}}));
    if (put) return {};
    // A version cannot be put twice, so a refusal may only mean that the first reply was lost.
    const auto held = at(find(environment).value_or(Json()), "properties");
    const auto is_same = [&](std::string_view path) { return text_at(held, path) == text_at(properties, path); };
    if (held.is_object() && is_same("image") && is_same("condaFile") && is_same("build.contextUri")) return {};
    return std::unexpected(put.error());
}

Result<Json> Environments::on_image(std::string_view method, std::string_view service_version,
                                    const EnvironmentVersion& environment) const {
    TRY(workspace_->discover());
    const auto origin = origin_of(workspace_->history_);
    return workspace_->call(origin, method,
                            fmt("{}/environment/{}{}/versions/{}/image", origin, service_version,
                                id_of(environment.name), url_encoded(environment.version)),
                            method == "POST" ? "{}" : "");
}

Result<bool> Environments::is_built(const EnvironmentVersion& environment) const {
    return at(TRY(on_image("GET", "v1.0", environment)), "imageExistsInRegistry") == true;
}

Result<std::string> Environments::start_build(const EnvironmentVersion& environment) const {
    auto url = text_at(TRY(on_image("POST", "v2.0", environment)), "location");
    if (workspace_->session_.cloud.trusts(url)) return url;
    return fail(Fault::Refused, fmt("the build is to be followed at '{}', which is not Azure ML's", host_of(url)));
}

Result<ImageBuild> Environments::build_at(const std::string& url) const {
    const auto record = TRY(workspace_->call(origin_of(url), "GET", url));
    ImageBuild build{text_at(record, "status")};
    if (const auto link = text_at(record, "logUrl"); build.has_ended() && link.starts_with("https://")) {
        const auto log = workspace_->session_.http.send({.url = link});
        build.log = log ? without_secrets(*log) : fmt("its log cannot be read: {}\n", log.error().what);
    }
    return build;
}

} // namespace stint::azure
