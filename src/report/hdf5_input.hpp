// The groups, attributes and arrays of an HDF5 file that may be damaged, or not be what it claims.
#pragma once

#include "report/hdf5_library.hpp"

namespace stint::report::hdf5 {

// A group or a dataset. It must not outlive its Input.
class Object {
public:
    // Only what is in this very file: no soft or external link is followed.
    [[nodiscard]] Result<Object> child(const std::string& name) const;
    [[nodiscard]] Result<bool> has_child(const char* name) const;
    // In byte order.
    [[nodiscard]] Result<Words> child_names() const;

    [[nodiscard]] bool has_attribute(const char* name) const;
    [[nodiscard]] Result<Words> attribute_names() const;
    [[nodiscard]] Result<std::string> text(const char* name) const;
    [[nodiscard]] Result<results::Number> number(const char* name, results::NumberType type) const;
    // Whatever is neither text nor a list of integers is turned into text, as perun does when it rewrites a file.
    [[nodiscard]] Result<results::Attribute> attribute(const std::string& name) const;

    // Of a dataset.
    [[nodiscard]] Result<results::Numbers> numbers() const;

    // "PATH " and then `what`.
    [[nodiscard]] std::unexpected<Error> flaw(std::string_view what) const;

private:
    friend class Input;
    Object(Handle handle, std::string path, std::uint64_t& allowance)
        : handle_(std::move(handle)), path_(std::move(path)), allowance_(&allowance) {}

    [[nodiscard]] Result<> charge(std::uint64_t bytes) const;
    [[nodiscard]] Result<Handle> open_attribute(const char* name) const;
    [[nodiscard]] Result<Words> texts_in(const Handle& attribute, const Handle& type, std::size_t count) const;

    Handle handle_;
    std::string path_;
    std::uint64_t* allowance_;
};

// Links can lead to one group by countless paths, and arrays can claim any size. So everything that is read counts
// against the size of the file, which a sound file never exceeds.
class Input {
public:
    Result<Object> open_root(const std::string& path);

private:
    Handle file_;
    std::uint64_t allowance_ = 0;
};

} // namespace stint::report::hdf5
