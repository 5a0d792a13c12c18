#include "protocol/run_journal.hpp"

#include "protocol/codec.hpp"

#include <unistd.h>

namespace stint::protocol {
namespace {

// Ends every entry, so that the zeros that a power cut can leave are not read as one.
constexpr char entry_end = '\n';

} // namespace

Result<> append_entries(const os::Fd& journal, std::size_t& end, const std::vector<RunEntry>& entries) {
    std::string bytes;
    for (const auto& entry : entries) {
        encode_to(bytes, entry);
        bytes += entry_end;
    }
    if (pwrite(journal.get(), bytes.data(), bytes.size(), static_cast<off_t>(end)) != std::ssize(bytes)) {
        return os::system_error("write a job's journal");
    }
    end += bytes.size();
    return {};
}

std::vector<RunEntry> read_entries(const os::Fd& journal, std::size_t& offset) {
    lseek(journal.get(), static_cast<off_t>(offset), SEEK_SET);
    const auto bytes = os::read_all(journal.get()).value_or("");
    std::vector<RunEntry> entries;
    for (std::string_view rest = bytes; !rest.empty();) {
        const auto before = rest.size();
        RunEntry entry;
        if (!decode_from(rest, entry) || !rest.starts_with(entry_end)) break;
        rest.remove_prefix(1);
        offset += before - rest.size();
        entries.push_back(std::move(entry));
    }
    return entries;
}

} // namespace stint::protocol
