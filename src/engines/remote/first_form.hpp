// All that is needed for jobs that release 0.1.0 took or sent, and that are unfinished at the upgrade.
#pragma once

#include "projects/results.hpp"
#include "protocol/mailbox.hpp"

namespace stint::engines::remote::first_form {

// Its nodes write their streams straight to a share.
bool is_written_by_node(const JobSpec& spec, std::string_view path);
// They say that a stream starts anew by a piece at its first byte.
void mark_new_starts(protocol::MemberNews& news);
// They send files piece by piece in their news, with no word of what they had seen, so each is written in place.
Result<> write_files(const projects::Run& run, const protocol::News& news);

// Makes a Listing of the copy that --datamover=simple took.
Result<std::string> convert_snapshot(os::Store& store, projects::FileStore& files, const std::string& snapshot);

} // namespace stint::engines::remote::first_form
