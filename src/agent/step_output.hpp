#pragma once

#include "dialects/slurm/task_lines.hpp"
#include "protocol/agent_messages.hpp"

#include <functional>

namespace stint::agent {

// The files that all the tasks of a step write. Rented nodes share no disk on which each could add to them, so the
// first node writes them alone.
class StepOutput {
public:
    // The path of a pattern, if it is the same for every task.
    using CommonPath = std::function<std::optional<std::string>(const std::string& pattern)>;

    // Opens such files, and changes the request so that their streams are relayed.
    static Result<StepOutput> take_over(protocol::StartStep& request, const CommonPath& common_path,
                                        std::uint32_t tasks);

    // False if that stream is not for these files.
    bool write(const protocol::Output& output);
    // Gives the first failure.
    Result<> close();

private:
    struct File {
        std::string path;
        os::Fd descriptor;
    };

    File* file_for(bool is_error);
    void write_lines(std::uint32_t task, bool is_error, std::string_view lines);

    std::optional<File> output_;
    std::optional<File> error_;
    bool is_joined_ = false;
    std::optional<std::uint32_t> labelled_tasks_;
    std::map<std::pair<std::uint32_t, bool>, slurm::LineBuffer> partial_lines_;
    Result<> health_;
};

} // namespace stint::agent
