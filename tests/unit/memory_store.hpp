#pragma once

#include "os/store.hpp"

#include <map>
#include <mutex>

namespace stint {

class MemoryStore final : public os::Store {
public:
    Result<> put(const std::string& name, std::string_view bytes) override {
        const std::scoped_lock lock(mutex_);
        if (is_down) return fail(Fault::Unreachable, "down");
        blobs[name] = bytes;
        return {};
    }
    Result<bool> put_new(const std::string& name, std::string_view bytes) override {
        const std::scoped_lock lock(mutex_);
        if (is_down) return fail(Fault::Unreachable, "down");
        return blobs.try_emplace(name, bytes).second;
    }
    Result<std::string> get(const std::string& name) override {
        const std::scoped_lock lock(mutex_);
        if (is_down || gets_left-- == 0) return fail(Fault::Unreachable, "down");
        return blobs.contains(name) ? Result<std::string>(blobs[name]) : fail(Fault::Missing, "missing");
    }
    Result<std::vector<os::Stored>> list(const std::string& /*prefix*/) override {
        std::vector<os::Stored> all;
        all.reserve(blobs.size());
        for (const auto& [name, bytes] : blobs) all.push_back({name});
        return all;
    }
    Result<> remove(const std::string& name) override {
        const std::scoped_lock lock(mutex_);
        blobs.erase(name);
        return {};
    }

    std::map<std::string, std::string> blobs;
    bool is_down = false;
    int gets_left = -1;

private:
    std::mutex mutex_;
};

} // namespace stint
