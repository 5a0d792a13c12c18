// Puts what a node sends where Slurm would have written it. The node chooses no path but a name below outputs/.
#pragma once

#include "protocol/mailbox.hpp"

namespace stint::controller {

// Creates or empties the streams that the node cannot write itself.
Result<> begin_streams(const Job& job);
Result<> write_stream(const Job& job, const std::string Streams::* stream, const protocol::FilePiece& piece);
// For what the job's own output cannot say, since it never ran or its node is gone.
Result<> append_error(const Job& job, const std::string& message);
Result<> write_output_file(const std::string& work_dir, const protocol::FilePiece& piece);

// Has stint-report make the HDF5 files of the monitors that ran on a node, which could only keep their journals.
void finish_results(const std::string& work_dir, std::uint32_t mask);

} // namespace stint::controller
