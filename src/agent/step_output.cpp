#include "agent/step_output.hpp"

#include "agent/task_command.hpp"

namespace stint::agent {

Result<StepOutput> StepOutput::take_over(protocol::StartStep& request, const CommonPath& common_path,
                                         std::uint32_t tasks) {
    auto& streams = request.streams;
    StepOutput files;
    if (request.terminal) return files;
    if (request.label_files) files.labelled_tasks_ = tasks;
    files.is_joined_ = streams.error.empty() || streams.error == streams.output;
    const auto open = [&](std::string& pattern, std::optional<File>& file) -> Result<> {
        const auto path = pattern.empty() ? std::nullopt : common_path(pattern);
        if (!path) return {};
        auto output = TRY(open_output(*path, streams.append));
        file = {*path, std::move(output)};
        pattern.clear();
        return {};
    };
    TRY(open(streams.output, files.output_));
    // With no name of its own, it would go to the tasks' own output files.
    if (files.is_joined_) streams.error.clear();
    else if (streams.output.empty()) TRY(open(streams.error, files.error_));
    return files;
}

StepOutput::File* StepOutput::file_for(bool is_error) {
    auto& file = is_error && !is_joined_ ? error_ : output_;
    return file ? &*file : nullptr;
}

void StepOutput::write_lines(std::uint32_t task, bool is_error, std::string_view lines) {
    const auto* const file = file_for(is_error);
    const auto text = labelled_tasks_ ? slurm::labelled(lines, task, *labelled_tasks_) : std::string(lines);
    if (health_ && !os::write_all(file->descriptor.get(), text)) health_ = os::system_error("write", file->path);
}

bool StepOutput::write(const protocol::Output& output) {
    if (file_for(output.is_error) == nullptr) return false;
    write_lines(output.task, output.is_error, partial_lines_[{output.task, output.is_error}].add(output.bytes));
    return true;
}

Result<> StepOutput::close() {
    for (auto& [source, lines] : std::exchange(partial_lines_, {}))
        write_lines(source.first, source.second, lines.rest());
    for (auto* file : {&output_, &error_}) {
        if (*file && health_) health_ = (*file)->descriptor.close_written((*file)->path);
        file->reset();
    }
    return health_;
}

} // namespace stint::agent
