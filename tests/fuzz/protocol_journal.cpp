// A job's journal. One that is read while it grows must give what it gives when read whole.
#include "in_memory.hpp"
#include "protocol/codec.hpp"
#include "protocol/run_journal.hpp"

namespace stint::fuzz {
namespace {

void read_on(std::string_view journal, std::size_t& offset, Words& entries) {
    for (const auto& entry : protocol::read_entries(file_holding(journal), offset))
        entries.push_back(protocol::encode(entry));
    require(offset <= journal.size());
}

} // namespace

void try_input(std::string_view text) {
    Words whole;
    std::size_t end = 0;
    read_on(text, end, whole);

    Words in_halves;
    std::size_t offset = 0;
    read_on(text.substr(0, text.size() / 2), offset, in_halves);
    read_on(text, offset, in_halves);
    require(in_halves == whole && offset == end);
}

} // namespace stint::fuzz
