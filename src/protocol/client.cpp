#include "protocol/client.hpp"

#include "os/files.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/command_links.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

namespace stint::protocol {

namespace {

constexpr int most_tries = 20;

// The controller says on its standard output why it cannot start, or closes it once it listens.
Result<> start_controller(const Home& home) {
    auto report = TRY(os::make_pipe());
    const auto nothing = TRY(os::open_file("/dev/null", O_RDWR));
    const auto program = controller_program();
    const auto started = os::spawn({.program = program,
                                    .arguments = {program, home.state(), home.config(), home.sockets()},
                                    .inheritance = {.umask = 077},
                                    .streams = {nothing.get(), report.write.get(), report.write.get()}});
    if (!started) return fail(Fault::System, started.error().what);
    report.write.close();
    const auto complaint = TRY(os::read_all(report.read.get()));
    if (complaint.empty()) return {};
    const auto [what, advice] = cut(trim(complaint), '\n');
    return fail(Fault::System, std::string(what), std::string(advice.value_or("")));
}

std::optional<os::Fd> wake_through_agent(const Home& home) {
    const auto agent = os::variable(agent_variable);
    if (!agent || !home.serves(*agent)) return std::nullopt;
    auto channel = call_agent(*agent, WakeController{});
    if (!channel || !hear_agent<Done>(*channel)) return std::nullopt;
    for (const auto deadline = os::tick() + Seconds(5); os::tick() < deadline; os::pause_for(Duration(2000))) {
        if (auto socket = os::connect_to(home.controller_socket())) return std::move(*socket);
    }
    return std::nullopt;
}

Result<Channel> send_request(const Home& home, const Request& request) {
    Channel channel(TRY(reach_controller(home)));
    channel.send(Envelope{std::string(build), encode(request), current_shell(home.clusters())});
    return channel;
}

bool is_interim(const Reply& reply) {
    const auto* jobs = std::get_if<PackedJobs>(&reply);
    return std::holds_alternative<Notice>(reply) || (jobs != nullptr && jobs->more);
}

void show(const Notice& notice) {
    static std::string previous; // a command may ask several questions
    if (std::exchange(previous, notice.text) == notice.text || (notice.is_progress && isatty(STDERR_FILENO) != 1))
        return;
    (void)os::write_all(STDERR_FILENO, fmt("stint: {}{}\n", notice.is_progress ? "" : "warning: ", notice.text));
}

bool is_repeatable(const Request& request) {
    const auto* control = std::get_if<Control>(&request);
    if (control == nullptr) return true;
    const auto* event = std::get_if<Event>(&control->action);
    if (event == nullptr || std::holds_alternative<event::Requeue>(*event)) return false;
    const auto* update = std::get_if<event::Update>(event);
    return update == nullptr || !update->extra_time;
}

// The controller that went away may have done it already, and the job be over since.
void excuse_repetition(const Request& request, Reply& reply) {
    const auto* control = std::get_if<Control>(&request);
    const auto* event = control != nullptr ? std::get_if<Event>(&control->action) : nullptr;
    auto* refusals = std::get_if<Refusals>(&reply);
    if (event == nullptr || refusals == nullptr) return;
    const bool resumes = std::holds_alternative<event::Resume>(*event);
    if (!resumes && !std::holds_alternative<event::Release>(*event) && !std::holds_alternative<event::Cancel>(*event))
        return;
    for (auto& refusal : refusals->by_job) {
        if (refusal && (refusal->fault == Fault::AlreadyFinished || refusal->fault == Fault::NotSuspended))
            refusal.reset();
    }
}

} // namespace

Shell current_shell(Words clusters) {
    static constexpr std::array names{"STINT_CLUSTER",
                                      "STINT_AZURE_MOUNTS",
                                      "STINT_AMLHPC_CONFIG",
                                      "AMLHPC_CLUSTER",
                                      "AMLHPC_CONFIG_DATASTORE",
                                      "SUBSCRIPTION",
                                      "CI_RESOURCE_GROUP",
                                      "CI_WORKSPACE",
                                      "CI_NAME",
                                      "APPSETTING_WEBSITE_SITE_NAME",
                                      "AZUREML_CURRENT_CLOUD",
                                      "ARM_CLOUD_METADATA_URL",
                                      "AZURE_AUTHORITY_HOST",
                                      "AZURE_TENANT_ID",
                                      "AZURE_CLIENT_ID",
                                      "AZURE_CLIENT_SECRET",
                                      "AZURE_CLIENT_CERTIFICATE_PATH",
                                      "AZURE_FEDERATED_TOKEN_FILE",
                                      "AZURE_POD_IDENTITY_AUTHORITY_HOST",
                                      "AZURE_CONFIG_DIR",
                                      "MSI_ENDPOINT",
                                      "MSI_SECRET",
                                      "ACC_CLOUD",
                                      "CONDA_PREFIX",
                                      "CONDA_DEFAULT_ENV",
                                      "VIRTUAL_ENV",
                                      "DEFAULT_IDENTITY_CLIENT_ID",
                                      "PATH",
                                      "HOME",
                                      "SSL_CERT_FILE",
                                      "CURL_CA_BUNDLE",
                                      "REQUESTS_CA_BUNDLE",
                                      "https_proxy",
                                      "HTTPS_PROXY",
                                      "no_proxy",
                                      "NO_PROXY",
                                      "DISPLAY",
                                      "DBUS_SESSION_BUS_ADDRESS"};
    Shell shell{.clusters = std::move(clusters)};
    for (const auto* name : names) {
        if (auto value = os::variable(name)) shell.variables.emplace(name, std::move(*value));
    }
    // This one means something when it is empty: the top of the datastore.
    if (const char* prefix = std::getenv("AMLHPC_CONFIG_PREFIX"))
        shell.variables.emplace("AMLHPC_CONFIG_PREFIX", prefix);
    return shell;
}

Result<os::Fd> reach_controller(const Home& home) {
    const auto path = home.controller_socket();
    if (auto socket = os::connect_to(path)) return socket;
    if (auto socket = wake_through_agent(home)) return std::move(*socket);
    TRY(home.prepare_sockets());
    // Commands that race here take turns, so that one starts the controller and the rest find it.
    const auto turn_file = path + ".start";
    const auto turn = TRY(os::open_file(turn_file, O_RDWR | O_CREAT));
    flock(turn.get(), LOCK_EX);
    auto socket = os::connect_to(path);
    for (int tries = 0; !socket && tries < most_tries; ++tries) {
        if (const auto started = start_controller(home); !started) {
            socket = std::unexpected(started.error());
            break;
        }
        socket = os::connect_to(path);
    }
    os::remove_file(turn_file);
    return socket;
}

Duration pause_after(int refusals) { return std::chrono::milliseconds(500) * (1 << std::clamp(refusals - 1, 0, 3)); }

Result<std::optional<Reply>> await_reply(const Home& home, const Request& request, const Interruption& interruption) {
    Channel channel;
    StallWatch stall(the_controller);
    os::Tick next_try;
    for (int refusals = 0; true;) {
        while (auto reply = channel.take<Reply>()) {
            if (std::holds_alternative<AskLater>(*reply)) next_try = os::tick() + pause_after(++refusals);
            else if (!is_interim(*reply)) return reply;
        }
        if (interruption.is_over()) return std::nullopt;
        if (!channel.is_open() && os::tick() >= next_try) channel = TRY(send_request(home, request));
        os::Poller poller;
        interruption.watch(poller);
        channel.watch(poller);
        if (channel.is_open()) stall.watch(poller, channel);
        else poller.wake_at(next_try);
        poller.wait();
    }
}

Result<Reply> converse(const Home& home, const Request& request, const InterimHandler& on_interim) {
    for (int tries = 0, refusals = 0; tries < most_tries; ++tries) {
        const auto asked = os::tick();
        auto channel = TRY(send_request(home, request));
        auto reply = receive_from<Reply>(the_controller, channel);
        for (; reply && is_interim(*reply); reply = receive_from<Reply>(the_controller, channel)) {
            if (const auto* notice = std::get_if<Notice>(&*reply)) show(*notice);
            else if (on_interim) on_interim(*reply);
        }
        if (reply && std::holds_alternative<AskLater>(*reply)) {
            channel.close();
            os::pause_for(pause_after(++refusals));
        } else if (reply) {
            if (tries > 0) excuse_repetition(request, *reply);
            return std::move(*reply);
        } else if (!is_repeatable(request)) {
            return fail(Fault::System, "the controller went away before it answered",
                        "check whether the command took effect");
        }
        if (reply || os::tick() - asked > Seconds(1)) tries = 0; // a long wait may see any number of controllers
    }
    return fail(Fault::System, "the controller keeps going away", fmt("see {}", home.file("controller.log")));
}

Result<Channel> call_agent(const std::string& socket, const ToAgent& message) {
    auto connected = os::connect_to(socket);
    if (!connected) return fail(Fault::AlreadyFinished, "the job is not running");
    Channel channel(std::move(*connected));
    channel.send(message);
    return channel;
}

std::string new_token() {
    auto noise = static_cast<std::uint64_t>(getpid());
    (void)getrandom(&noise, sizeof noise, GRND_NONBLOCK);
    return fmt("{:014x}{:016x}", os::now().time_since_epoch().count(), noise);
}

} // namespace stint::protocol
