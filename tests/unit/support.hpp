#pragma once

#include "core/error.hpp"
#include "core/units.hpp"

#include <filesystem>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

namespace stint {

// 2030-01-31T12:00:00Z, a Thursday.
inline constexpr Instant noon{Seconds(1'896'091'200)};

// The fault of a result that should have failed.
template <class T> std::optional<Fault> fault_of(const Result<T>& result) {
    return result ? std::nullopt : std::optional(result.error().fault);
}

class TemporaryFolder {
public:
    explicit TemporaryFolder(const std::string& parent = testing::TempDir()) : path_(parent + "stint-unit-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() { std::filesystem::remove_all(path_); }

    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
};

} // namespace stint
