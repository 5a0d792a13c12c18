#pragma once

#include "cloud_node/data_copy.hpp"
#include "cloud_node/links.hpp"
#include "files/replica.hpp"
#include "node/context.hpp"

namespace stint::cloud_node {

// All of a share's files on one rented node: the copy of its working directory, its shares and its data.
class JobFiles final : public node::WorkDir {
public:
    // Puts the folders in their places, still empty. Null if there is nothing to look after from then on.
    static Result<std::unique_ptr<JobFiles>> set_up(node::Context& context, Links& links);
    JobFiles(const node::Context& context, Links& links);

    [[nodiscard]] std::string place() const override { return place_; }
    [[nodiscard]] Mount moved_share() const override { return moved_share_; }
    [[nodiscard]] Words warnings() const override { return warnings_; }
    void show_stream(const std::string& path, const std::string& stand_in) override;

    void clear_away(bool keeps_copy) const override;
    Result<> fill(const protocol::ShareJournal& journal) override;
    Result<> take_results(const SavedChanges& changes) override;
    Result<> take_additions(bool has_begun) override;
    Result<Saved> save(Moment moment) override;
    Result<std::string> share() override { return replica_ ? replica_->share() : ""; }
    Result<std::uint64_t> merge(const std::string& node, const std::string& changes) override;
    Result<> follow(const std::string& listing, std::uint64_t merged) override;

private:
    Result<> make_copy();
    Result<> place_all(const Environment& sources);
    Result<> choose_start(protocol::ShareJournal& journal);
    Result<> follow_parent();
    bool is_set_aside(const std::string& path, const struct stat& status);

    const node::Context* context_;
    os::StorePart objects_;
    std::string home_folder_; // the path that the submitter has; empty on a share
    std::string copy_;
    std::string place_;
    Instant listed_;
    bool is_synced_ = false;
    bool is_used_ = false; // the copy, by an earlier job
    bool takes_additions_ = false;
    std::optional<SavedChanges> parent_; // as last seen, while it may write more
    std::string additions_;
    Words warnings_;
    std::optional<files::Replica> replica_;
    std::vector<DataCopy> data_;
    Mount moved_share_;
    std::vector<os::Fd> software_;
    Moment moment_ = Moment::Running;
    std::mutex mutex_;
    std::map<std::string, std::uint64_t> streams_; // their inodes
};

} // namespace stint::cloud_node
