// Adding to a file that others may be reading or adding to.
#pragma once

#include "files/disk.hpp"

namespace stint::files {

// All of it is added, or none. `file` is open for appending, and `name` is for errors.
Result<> append_bytes(const os::Fd& file, std::string_view bytes, std::string_view name);
Result<> append_file(const os::Fd& file, const std::string& source, std::string_view name);

// Can a line follow? It can if the file is empty, or is text and ends with one.
bool ends_with_a_line(const os::Fd& file, std::uint64_t size);

// After a kill: is all of `source` at that place? If only its beginning is, and nothing follows, that is taken away.
bool settle_append(const os::Fd& file, std::uint64_t position, const std::string& source);

} // namespace stint::files
