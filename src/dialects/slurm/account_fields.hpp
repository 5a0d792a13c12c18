// What sacct and sstat can show.
#pragma once

#include "dialects/slurm/report_table.hpp"
#include "dialects/slurm/values.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::slurm {

struct AccountEntry {
    const protocol::Run* run = nullptr;
    const Step* step = nullptr; // null on the job's own row
    Instant now;
    SizeStyle sizes;
    bool expand_patterns = false;
};

const std::vector<ReportField>& account_fields();
std::string account_text(std::size_t field, const AccountEntry& entry);

// Accounting keeps why a job waited, not why it failed.
std::string waiting_reason(Job job);

// Of all the run's steps together.
Duration total_cpu(const protocol::Run& run);
// What seff prints.
std::string efficiency_report(const protocol::Run& run, Instant now);

} // namespace stint::slurm
