#pragma once

#include "azure/computes.hpp"
#include "azure/json.hpp"
#include "compute/record.hpp"
#include "manage/place.hpp"

namespace stint::manage {

using azure::Json;
using compute::Compute;
using compute::Kind;

compute::Moment present();

// The computes of the workspace that the shell, or -M, has chosen.
class Fleet {
public:
    static Result<Fleet> open(const Arguments& arguments);
    static Result<Fleet> at(const Place& place);

    [[nodiscard]] const WorkspaceAddress& address() const { return address_; }
    [[nodiscard]] azure::Computes calls() const { return azure::Computes(*workspace_); }
    [[nodiscard]] Result<azure::Workspace*> discovered() const;

    // In order of name.
    [[nodiscard]] Result<std::vector<Compute>> list() const;
    // Null if there is none.
    [[nodiscard]] Result<Json> find_record(const std::string& name) const;
    [[nodiscard]] Result<std::optional<Compute>> find(const std::string& name) const;
    [[nodiscard]] Result<Json> record(const std::string& name) const;
    [[nodiscard]] Result<Compute> get(const std::string& name) const;
    [[nodiscard]] Result<Compute> instance(const std::string& name) const;
    // Those named, or with no names every one.
    [[nodiscard]] Result<std::vector<Compute>> instances(const Words& names) const;
    // Adds the price, if Azure tells it, and the proper spelling of the size. One request serves a region.
    void look_up_price(Compute& compute);

private:
    Fleet(WorkspaceAddress address, std::shared_ptr<azure::Workspace> workspace)
        : address_(std::move(address)), workspace_(std::move(workspace)) {}

    WorkspaceAddress address_;
    std::shared_ptr<azure::Workspace> workspace_;
    bool prices_failed_ = false;
};

// `path` may be "-" for standard input.
Result<Json> read_json_file(const std::string& path);

} // namespace stint::manage
