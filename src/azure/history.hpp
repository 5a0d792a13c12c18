// All the runs of a workspace, in bulk.
#pragma once

#include "azure/history_page.hpp"
#include "azure/workspace.hpp"

namespace stint::azure {

struct Experiment {
    std::string id; // an archived one gives up its name for reuse
    std::string name;
};

class History {
public:
    using PageHandler = std::function<Result<>(std::vector<PastRun>& runs)>;

    // The workspace must have been discovered.
    explicit History(Workspace& workspace) : workspace_(&workspace) {}

    // Archived ones too.
    [[nodiscard]] Result<std::vector<Experiment>> experiments() const;
    // Children too. It asks for the oldest first.
    [[nodiscard]] Result<> visit_runs(const Experiment& experiment, std::optional<Instant> created_since,
                                      const PageHandler& on_page) const;
    // Leaves out those that Azure does not give.
    [[nodiscard]] Result<std::vector<PastRun>> runs_named(const Experiment& experiment,
                                                          std::span<const std::string> names) const;

private:
    using PageReader = std::function<Result<NextPage>(std::string_view body)>;

    [[nodiscard]] Result<std::string> post(const std::string& url, const Json& body) const;
    [[nodiscard]] Result<> query(std::string url, Json question, const PageReader& read) const;
    [[nodiscard]] std::string runs_url(const Experiment& experiment) const;

    Workspace* workspace_;
};

} // namespace stint::azure
