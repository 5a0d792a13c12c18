#pragma once

#include "azure/workspace.hpp"

namespace stint::azure {

// The first stable version that shows an instance's idle shutdown.
inline constexpr std::string_view compute_api_version = "2025-12-01";

enum class PowerAction : std::uint8_t { Start, Stop, Restart };
// What happens to the resource behind a compute that is removed.
enum class Removal : std::uint8_t { Delete, Detach };

// Work that goes on in Azure after the answer. Without a URL, only the compute's own state can tell how it ends.
struct Operation {
    std::string url;
};

// The calls on a workspace's computes. What their records mean is for the room `compute`.
class Computes {
public:
    explicit Computes(Workspace& workspace) : workspace_(&workspace) {}

    [[nodiscard]] Result<std::vector<Json>> list() const;
    [[nodiscard]] Result<Json> get(const std::string& name) const;
    // Azure overwrites a compute of the same name without a word.
    [[nodiscard]] Result<Operation> put(const std::string& name, const Json& body) const;
    [[nodiscard]] Result<Operation> attach(const std::string& name, const Json& body) const;
    [[nodiscard]] Result<Operation> patch(const std::string& name, const Json& body) const;
    [[nodiscard]] Result<Operation> remove(const std::string& name, Removal removal) const;
    // Succeeds also if the instance is on its way there already.
    [[nodiscard]] Result<Operation> power(const std::string& name, PowerAction action) const;
    // A PUT ignores changes to these two.
    [[nodiscard]] Result<> set_schedules(const std::string& name, const Json& schedules) const;
    [[nodiscard]] Result<> set_idle_shutdown(const std::string& name, const Json& duration) const;
    [[nodiscard]] Result<Json> status(const Operation& operation) const;

private:
    // `rest` follows the compute's address, up to where the version can be added.
    [[nodiscard]] Result<Response> send(std::string_view method, const std::string& name, std::string_view rest,
                                        std::string_view version, const std::string& body = {}) const;

    Workspace* workspace_;
};

} // namespace stint::azure
