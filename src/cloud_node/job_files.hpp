#pragma once

#include "cloud_node/data_copy.hpp"
#include "cloud_node/links.hpp"
#include "files/replica.hpp"
#include "node/venue.hpp"

namespace stint::cloud_node {

// All of a flight's files on one rented node: the copy of its working directory, its shares and its data.
class JobFiles final : public node::WorkDir {
public:
    // Puts the folders in their places, still empty. Null if there is nothing to look after from then on.
    static Result<std::unique_ptr<JobFiles>> set_up(const protocol::Manifest& manifest, const node::Venue& venue,
                                                    Links& links);
    JobFiles(const protocol::Manifest& manifest, Links& links);

    [[nodiscard]] std::string place() const override { return place_; }
    [[nodiscard]] Words warnings() const override { return warnings_; }
    void show_stream(const std::string& path, const std::string& stand_in) override;

    Result<> fill(const std::string& changes) override;
    Result<> take_additions(bool has_begun) override;
    Result<Saved> save(Moment moment) override;
    Result<std::string> share() override { return replica_ ? replica_->share() : ""; }
    Result<std::uint64_t> merge(const std::string& node, const std::string& changes) override;
    Result<> follow(const std::string& listing, std::uint64_t merged) override;

    // Removes what was made outside the engine's folder.
    void clear_away() const;

private:
    Result<> make_copy(const protocol::Manifest& manifest, const node::Venue& venue);
    bool is_set_aside(const std::string& path, const struct stat& status);

    os::StorePart objects_;
    std::string home_folder_; // the path that the submitter has; empty on a share
    std::string copy_;
    std::string place_;
    std::string listing_;
    Instant listed_;
    bool takes_additions_ = false;
    std::string additions_;
    Words warnings_;
    std::optional<files::Replica> replica_;
    std::vector<DataCopy> data_;
    Moment moment_ = Moment::Running;
    std::mutex mutex_;
    std::map<std::string, std::uint64_t> streams_; // their inodes
};

} // namespace stint::cloud_node
