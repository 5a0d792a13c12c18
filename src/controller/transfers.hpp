// The requests that wait for files to move: a submission for its folder, and `stint fetch`.
#pragma once

#include "controller/engines.hpp"

namespace stint::controller {

using Notices = std::vector<protocol::Notice>;

// One that is under way on a thread.
struct Transfer {
    projects::TransferProgress progress;
    os::Tick next_notice;
    std::optional<Result<projects::Snapshot>> snapshot;
    std::optional<Result<PreparedSoftware>> software;
    std::optional<Result<protocol::Fetched>> fetched;
};

void show_progress(Transfer& transfer, std::string_view verb, bool is_done, Notices& notices);

// Both are false while they must wait, and begin the transfer if there is none.
// `spec` has been tied to its cluster. The copy that `simple` takes is named in the target.
Result<bool> await_upload(std::shared_ptr<Transfer>& transfer, const JobSpec& spec, Engines& engines, Target& target,
                          Notices& notices);
Result<bool> await_fetch(std::shared_ptr<Transfer>& transfer, const protocol::Fetch& request, const Job& job,
                         Engines& engines, os::Tick asked, Notices& notices);

} // namespace stint::controller
