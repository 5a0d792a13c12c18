// Named pieces of bytes that several machines can reach: blobs, or files in a folder that they share.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace stint::os {

struct Stored {
    std::string name;
    Bytes size;
};

class Store {
public:
    Store() = default;
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;
    virtual ~Store() = default;

    virtual Result<> put(const std::string& name, std::string_view bytes) = 0;
    // False if there is one already, which stays as it is. Of several that try at once, one succeeds.
    virtual Result<bool> put_new(const std::string& name, std::string_view bytes) = 0;
    // Missing if there is none.
    virtual Result<std::string> get(const std::string& name) = 0;
    // All below the prefix, however deep, in no order.
    virtual Result<std::vector<Stored>> list(const std::string& prefix) = 0;
    // One that is gone already counts as removed.
    virtual Result<> remove(const std::string& name) = 0;

    virtual Result<bool> has(const std::string& name);
    // These are for what may be too large for memory.
    virtual Result<> put_file(const std::string& name, const std::string& path);
    virtual Result<> get_file(const std::string& name, const std::string& path);
};

// Absent if there is none.
Result<std::optional<std::string>> get_if_there(Store& store, const std::string& name);
// True if the name now holds these bytes, which nobody else would write. Safe to repeat after a lost reply.
Result<bool> claim(Store& store, const std::string& name, std::string_view bytes);
Result<> remove_all(Store& store, const Words& names);
Result<> remove_below(Store& store, const std::string& prefix);

// In a file system, on which a renamed file appears whole.
class FolderStore final : public Store {
public:
    explicit FolderStore(std::string root) : root_(std::move(root)) {}

    [[nodiscard]] std::string path_of(std::string_view name) const { return fmt("{}/{}", root_, name); }

    Result<> put(const std::string& name, std::string_view bytes) override;
    Result<bool> put_new(const std::string& name, std::string_view bytes) override;
    Result<std::string> get(const std::string& name) override;
    // The prefix must end where a folder's name does.
    Result<std::vector<Stored>> list(const std::string& prefix) override;
    Result<> remove(const std::string& name) override;
    Result<bool> has(const std::string& name) override;

private:
    std::string root_;
};

// What another store has below a prefix. It must not outlive that one.
class StorePart final : public Store {
public:
    StorePart(Store& whole, std::string prefix) : whole_(&whole), prefix_(std::move(prefix)) {}

    Result<> put(const std::string& name, std::string_view bytes) override {
        return whole_->put(prefix_ + name, bytes);
    }
    Result<bool> put_new(const std::string& name, std::string_view bytes) override {
        return whole_->put_new(prefix_ + name, bytes);
    }
    Result<std::string> get(const std::string& name) override { return whole_->get(prefix_ + name); }
    Result<std::vector<Stored>> list(const std::string& prefix) override;
    Result<> remove(const std::string& name) override { return whole_->remove(prefix_ + name); }

private:
    Store* whole_;
    std::string prefix_;
};

} // namespace stint::os
