#include "azure/resources.hpp"

#include "azure/page_trail.hpp"
#include "azure/records.hpp"

namespace stint::azure {

Result<Response> Resources::send(std::string_view method, const std::string& path, std::string_view version,
                                 const Json& body) const {
    const auto& cloud = session_.cloud;
    return session_.exchange(
        cloud.arm, cloud.scope,
        {method, fmt("{}{}?api-version={}", cloud.arm, path, version), body.is_null() ? "" : json_text(body)});
}

Result<Json> Resources::get(const std::string& url) const {
    return parse_json(TRY(session_.exchange(session_.cloud.arm, session_.cloud.scope, {.url = url})).body);
}

Result<Json> Resources::find(const std::string& id, std::string_view version) const {
    const auto answer = send("GET", id, version);
    if (!answer && answer.error().fault == Fault::Missing) return Json();
    return parse_json(TRY(answer).body);
}

Result<std::vector<Json>> Resources::list(const std::string& path, std::string_view version) const {
    std::vector<Json> all;
    PageTrail trail;
    for (auto url = fmt("{}{}?api-version={}", session_.cloud.arm, path, version); !url.empty();) {
        TRY(trail.follow(url, session_.cloud.arm));
        const auto page = TRY(get(url));
        std::ranges::copy(list_at(page, "value"), std::back_inserter(all));
        url = text_at(page, "nextLink");
    }
    return all;
}

Result<> Resources::check_progress(const Response& answer) const {
    const auto& url = answer.operation.empty() ? answer.location : answer.operation;
    if (url.empty()) return {};
    const auto status = get(url);
    // An operation lies outside its resource, and so perhaps outside this identity's role.
    if (!status && status.error().http_status == forbidden) return {};
    if (!is_among(text_at(TRY(status), "status"), "Failed Canceled")) return {};
    const auto reason = text_at(*status, "error.message") + text_at(*status, "error.error.message");
    return fail(Fault::Refused, reason.empty() ? "Azure gives no reason" : safe_line(reason));
}

} // namespace stint::azure
