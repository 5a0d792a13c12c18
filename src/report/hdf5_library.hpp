// What reading and writing HDF5 share. A run is thousands of tiny attributes, so both call the C library directly.
#pragma once

#include "core/error.hpp"
#include "results/tree.hpp"

#include <hdf5.h>
#include <utility>

namespace stint::report::hdf5 {

// Of statistics: how many amounts they cover. perun drops it when it rewrites the file.
inline constexpr const char* count_attribute = "stint.count";

// Owns anything that the library has opened.
class Handle {
public:
    Handle() = default;
    explicit Handle(hid_t id) : id_(id) {}
    Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() { close(); }

    [[nodiscard]] hid_t get() const { return id_; }
    explicit operator bool() const { return id_ >= 0; }
    // False if that failed, as the last write to a file may.
    bool close() { return id_ < 0 || H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)) >= 0; }

private:
    hid_t id_ = H5I_INVALID_HID;
};

// Starts the library, which then prints no errors and loads no plugins. Files opened with this take no locks.
Handle file_access();
// Of any length, in UTF-8: what h5py reads as `str`.
Handle text_type();
hid_t native_type(results::NumberType type);

} // namespace stint::report::hdf5
