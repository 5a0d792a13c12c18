#pragma once

#include "files/replica.hpp"

namespace stint::files {

class Replica::Record final : public DeliveryRecord {
public:
    using Listener = std::function<void(const Arrival&, std::optional<Stamp>)>;

    Record(Replica& replica, Listener listener) : replica_(&replica), listener_(std::move(listener)) {}

    std::optional<Version> content_of(const std::string& path, const Stamp& stamp) override {
        const auto found = replica_->tracked_.find(path);
        return found != replica_->tracked_.end() && found->second.stamp == stamp ? found->second.change.now
                                                                                 : std::nullopt;
    }
    std::optional<Origin> origin_of(const std::string& path) override {
        const auto found = replica_->origins_.find(path);
        return found == replica_->origins_.end() ? std::nullopt : std::optional(found->second);
    }
    void set_origin(const std::string& path, const std::optional<Origin>& origin) override {
        if (origin && !origin->run.empty()) replica_->origins_[path] = *origin;
        else replica_->origins_.erase(path);
    }
    void has_arrived(const Arrival& arrival, std::optional<Stamp> stamp) override { listener_(arrival, stamp); }
    void say(std::string text) override {
        if (replica_->said_.insert(text).second) replica_->warnings_.push_back(std::move(text));
    }

private:
    Replica* replica_;
    Listener listener_;
};

} // namespace stint::files
