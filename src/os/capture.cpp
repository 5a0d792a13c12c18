#include "os/capture.hpp"

#include "os/files.hpp"
#include "os/poller.hpp"

#include <csignal>
#include <fcntl.h>
#include <sys/wait.h>

namespace stint::os {

Result<Captured> capture(Command command, Duration limit, const std::string& input) {
    const auto source = TRY(input.empty() ? open_file("/dev/null", O_RDONLY) : file_in_memory(input));
    auto output = TRY(make_pipe());
    auto errors = TRY(make_pipe());
    command.streams = {source.get(), output.write.get(), errors.write.get()};
    command.own_session = true;
    const auto pid = TRY(spawn(command));
    output.write.close();
    errors.write.close();

    Captured captured;
    const auto deadline = tick() + limit;
    while ((output.read || errors.read) && tick() < deadline) {
        Poller poller;
        const auto gather = [&](Fd& pipe, std::string& text) {
            poller.on_readable(pipe.get(), [&] {
                const auto bytes = read_some(pipe.get());
                if (bytes && bytes->empty()) pipe.close();
                text += bytes.value_or("");
            });
        };
        gather(output.read, captured.output);
        gather(errors.read, captured.errors);
        poller.wake_at(deadline);
        poller.wait();
    }
    const bool overran = output.read || errors.read;
    if (overran) kill(-pid, SIGKILL);
    if (int status = 0; waitpid(pid, &status, 0) == pid) captured.exit = exit_status_of(status);
    if (overran)
        return fail(Fault::System, fmt("{} took more than {} s", command.program, whole_seconds(limit).count()));
    return captured;
}

} // namespace stint::os
