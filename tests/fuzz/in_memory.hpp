#pragma once

#include "fuzz.hpp"
#include "os/fd.hpp"

#include <sys/mman.h>

namespace stint::fuzz {

// For a parser that wants a file.
inline os::Fd file_holding(std::string_view bytes) {
    os::Fd file(memfd_create("input", MFD_CLOEXEC));
    require(file && os::write_all(file.get(), bytes));
    return file;
}

} // namespace stint::fuzz
