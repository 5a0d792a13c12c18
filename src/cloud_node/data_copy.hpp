#pragma once

#include "files/disk.hpp"
#include "os/store.hpp"

#include <memory>

namespace stint::cloud_node {

// Takes the place of a mount where the engine has none: blobs are copied to a folder, and changed files copied back.
class DataCopy {
public:
    DataCopy(std::unique_ptr<os::Store> store, std::string path, bool is_read_only)
        : store_(std::move(store)), path_(std::move(path)), is_read_only_(is_read_only) {}

    // Gives the folder, or the file in it if the path is one blob's.
    Result<std::string> download(const std::string& folder);
    // Deletes no blob.
    Result<> upload();

private:
    std::unique_ptr<os::Store> store_;
    std::string path_;
    bool is_read_only_;
    std::string folder_;
    std::string prefix_;
    std::map<std::string, files::Stamp> stamps_;
};

} // namespace stint::cloud_node
