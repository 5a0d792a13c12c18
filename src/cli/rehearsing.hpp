// --rehearse, as the commands of every dialect have it.
#pragma once

#include "protocol/client.hpp"

#include <functional>

namespace stint::cli {

// A script that was read for a submission, for the trial that follows a refusal. That must not wait for any input.
class KeptScript {
public:
    Result<std::string> get(bool is_from_input, const std::function<Result<std::string>()>& read);
    void close_input() { is_input_open_ = false; }

private:
    std::optional<std::string> text_;
    bool is_input_open_ = true;
};

// For a job or step that has no error file.
void tell_changes(const Words& changes);

// A rehearsal is on this machine, whatever cluster the job or the shell names.
Result<protocol::Home> home_of_job(Words clusters, bool rehearses);

// `changes` are what its dialect has left out. The steps and jobs that it starts are rehearsals too.
void make_rehearsal(protocol::Submit& request, Words changes);

// For a person, tries the job as a rehearsal without submitting it, and names the option if that would do.
Error with_rehearsal_advice(Error refusal, const std::function<Result<protocol::Submit>()>& as_rehearsal);

} // namespace stint::cli
