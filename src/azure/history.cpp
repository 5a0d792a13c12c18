#include "azure/history.hpp"

#include "azure/json.hpp"
#include "azure/page_trail.hpp"

namespace stint::azure {
namespace {

// What Microsoft's own SDK asks for.
constexpr int page_size = 500;

} // namespace

Result<std::string> History::post(const std::string& url, const Json& body) const {
    return TRY(workspace_->exchange(origin_of(workspace_->history_), "POST", url, json_text(body))).body;
}

Result<> History::query(std::string url, Json question, const PageReader& read) const {
    question["top"] = page_size;
    for (PageTrail trail;;) {
        const auto [token, link] = TRY(read(TRY(post(url, question))));
        if (token.empty() && link.empty()) return {};
        TRY(trail.follow(token.empty() ? link : token, url));
        if (token.empty()) url = link;
        else question["continuationToken"] = token;
    }
}

std::string History::runs_url(const Experiment& experiment) const {
    return fmt("{}/experimentids/{}/runs", workspace_->history_, url_encoded(experiment.id));
}

Result<std::vector<Experiment>> History::experiments() const {
    std::vector<Experiment> all;
    const auto read = [&](std::string_view body) -> Result<NextPage> {
        const auto page = parse_json(body);
        if (!at(page, "value").is_array()) return fail(Fault::Unreachable, "Azure answered with no list");
        for (const auto& record : list_at(page, "value"))
            all.push_back({text_at(record, "experimentId"), text_at(record, "name")});
        return NextPage{text_at(page, "continuationToken"), text_at(page, "nextLink")};
    };
    TRY(query(workspace_->history_ + "/experiments:query", {{"viewType", "All"}}, read));
    return all;
}

Result<> History::visit_runs(const Experiment& experiment, std::optional<Instant> created_since,
                             const PageHandler& on_page) const {
    Json question{{"orderBy", "CreatedUtc asc"}};
    if (created_since) question["filter"] = created_filter(*created_since);
    return query(runs_url(experiment) + ":query", question, [&](std::string_view body) -> Result<NextPage> {
        auto page = TRY(parse_run_page(body));
        TRY(on_page(page.runs));
        return std::move(page.next);
    });
}

Result<std::vector<PastRun>> History::runs_named(const Experiment& experiment,
                                                 std::span<const std::string> names) const {
    const Json question{{"runIds", Words(names.begin(), names.end())}};
    return TRY(parse_run_page(TRY(post(runs_url(experiment) + "/runIds", question)))).runs;
}

} // namespace stint::azure
