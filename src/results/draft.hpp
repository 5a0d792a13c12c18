#pragma once

#include "os/fd.hpp"

namespace stint::results {

// A hidden file that takes the place of another once it is whole, and is removed if it never does.
class Draft {
public:
    // Writers of one target take turns, and each takes over the draft that a killed one left.
    static Result<Draft> begin(const std::string& target);

    Draft(Draft&& other) noexcept = default;
    Draft& operator=(Draft&&) = delete;
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] int descriptor() const { return file_.get(); }
    [[nodiscard]] Result<> write(std::string_view bytes) const;
    // Both keep the mode of the file that they replace. Only the second survives a power cut.
    Result<> publish();
    Result<> publish_durably();

private:
    Draft(std::string target, std::string path, os::Fd file)
        : target_(std::move(target)), path_(std::move(path)), file_(std::move(file)) {}
    void inherit_access() const;

    std::string target_;
    std::string path_;
    os::Fd file_;
};

// Whole, or not at all.
Result<> replace_file(const std::string& path, std::string_view bytes);

} // namespace stint::results
