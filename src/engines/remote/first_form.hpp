// All that is needed for jobs that release 0.1.0 took or sent, and that are unfinished at the upgrade.
#pragma once

#include "engines/remote/host.hpp"
#include "projects/results.hpp"
#include "protocol/mail.hpp"

namespace stint::engines::remote::first_form {

// What it kept of a job that it had sent was both an offer and the allocation for that.
struct Sent {
    protocol::OfferRecord offer;
    protocol::AllocationRecord allocation;
};

Result<Sent> convert_record(std::string_view bytes, Host& host);
// Its nodes write their streams straight to a share.
bool is_written_by_node(const JobSpec& spec, std::string_view path);
// They say that a stream starts anew by a piece at its first byte.
void mark_new_starts(protocol::TaskReport& report);
// They send files piece by piece in their reports, with no word of what they had seen, so each is written in place.
Result<> write_files(const projects::Run& run, const protocol::Report& report);

// Makes a Listing of the copy that --datamover=simple took.
Result<std::string> convert_snapshot(os::Store& store, projects::FileStore& files, const std::string& snapshot);

} // namespace stint::engines::remote::first_form
