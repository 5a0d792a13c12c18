#pragma once

#include "manage/fleet.hpp"

namespace stint::manage {

// The unfinished jobs that stopping or deleting the compute would cut short or leave waiting: anyone's in Azure,
// and, if this command runs on that very instance, those of the controller here. The job that asks is left out.
Result<Words> occupants(const Fleet& fleet, const Compute& compute);
// "2 unfinished job(s): a, b"
std::string occupants_text(Words jobs);
// `remedy` names the options that get past it.
Result<> refuse_if_occupied(const Fleet& fleet, const Compute& compute, std::string_view remedy);

} // namespace stint::manage
