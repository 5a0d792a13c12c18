#include "report/hdf5_library.hpp"

#include <cstdlib>

namespace stint::report::hdf5 {
namespace {

void start_library() {
    unsetenv("HDF5_USE_FILE_LOCKING"); // it would overrule us
    H5dont_atexit();                   // which is slow, and complains after a failed write
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    H5PLset_loading_state(0);
}

} // namespace

Handle file_access() {
    [[maybe_unused]] static const bool started = (start_library(), true);
    Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_sec2(access.get());
    H5Pset_file_locking(access.get(), false, true);
    // The oldest layout that has checksums. Its groups are also a fraction of the size.
    H5Pset_libver_bounds(access.get(), H5F_LIBVER_V18, H5F_LIBVER_LATEST);
    return access;
}

Handle text_type() {
    Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type.get(), H5T_VARIABLE);
    H5Tset_cset(type.get(), H5T_CSET_UTF8);
    return type;
}

hid_t native_type(results::NumberType type) {
    using enum results::NumberType;
    switch (type) {
    case Float32: return H5T_NATIVE_FLOAT;
    case Float64: return H5T_NATIVE_DOUBLE;
    case Uint32: return H5T_NATIVE_UINT32;
    case Uint64: return H5T_NATIVE_UINT64;
    case Int32: return H5T_NATIVE_INT32;
    case Int64: return H5T_NATIVE_INT64;
    }
    std::unreachable();
}

} // namespace stint::report::hdf5
