#pragma once

#include "projects/file_store.hpp"

namespace stint::projects {

// Keeps one run's deliveries to one folder in the index.
class HomeRecord final : public files::DeliveryRecord {
public:
    HomeRecord(FileStore& store, std::string run, std::string folder, const files::Changes& changes)
        : store_(&store), run_(std::move(run)), folder_(std::move(folder)), changes_(&changes) {}

    // The last change of each path that has arrived.
    Result<std::map<std::string, files::Change>> delivered();

    std::optional<files::Version> content_of(const std::string& path, const files::Stamp& stamp) override;
    std::optional<files::Origin> origin_of(const std::string& path) override;
    void set_origin(const std::string& path, const std::optional<files::Origin>& origin) override;
    void will_append(const files::Arrival& arrival, std::uint64_t position, const std::string& staged) override;
    void has_arrived(const files::Arrival& arrival, std::optional<files::Stamp> stamp) override;
    void say(std::string text) override;
    Result<> commit() override;
    Result<std::unique_lock<std::mutex>> lock() override;

private:
    [[nodiscard]] std::string path_of(const std::string& path) const { return os::absolute_path(path, folder_); }
    // A failure surfaces at `commit`, before anything is done on the strength of the answer.
    void read(const Index::Work& work);

    FileStore* store_;
    std::string run_;
    std::string folder_;
    const files::Changes* changes_;
    std::vector<Index::Work> writes_;
    Result<> health_;
};

} // namespace stint::projects
