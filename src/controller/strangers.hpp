// Jobs that reached a workspace by other means. They get ids, so that they can be listed, waited for and
// cancelled, but their state is only ever Azure's.
#pragma once

#include "controller/clouds.hpp"
#include "controller/job_book.hpp"

namespace stint::controller {

void take_sighting(JobBook& book, const protocol::Site& site, const azure::Run& run, Instant now);
// Has this identity follow those whose follower can no longer sign in.
void adopt_strangers(JobBook& book, const Clouds& clouds, const protocol::Site& site, Instant now);
// Azure would not cancel it.
void take_refusal(JobBook& book, const std::string& name, const Error& error, Instant now);

} // namespace stint::controller
