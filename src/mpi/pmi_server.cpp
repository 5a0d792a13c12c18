#include "mpi/pmi_server.hpp"

#include "os/socket.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::mpi {
namespace {

constexpr std::string_view mapping_key = "PMI_process_mapping";

Reply found(const std::optional<std::string>& value) {
    return value ? Reply{{"found", "TRUE"}, {"value", *value}} : Reply{{"found", "FALSE"}};
}

} // namespace

PmiServer::PmiServer(const Layout& layout, Host& host)
    : layout_(&layout), host_(&host), values_{{std::string(mapping_key), process_mapping(layout.part.tasks)}} {}

Result<os::Fd> PmiServer::connect(std::uint32_t rank) {
    auto [ours, theirs] = TRY(os::socket_pair());
    os::set_nonblocking(ours);
    clients_[rank].socket = std::move(ours);
    return std::move(theirs);
}

void PmiServer::admit(os::Fd caller, std::string password) {
    os::set_nonblocking(caller);
    clients_[0] = {std::move(caller), std::move(password)};
}

bool PmiServer::has_clients() const {
    return std::ranges::any_of(clients_, [](const auto& entry) { return static_cast<bool>(entry.second.socket); });
}

void PmiServer::greet(Client& client) {
    constexpr std::string_view greeting = "cmd=initack\ncmd=set size=1\ncmd=set rank=0\ncmd=set debug=0\n";
    if (lookup(client.request, "pmiid") == client.password &&
        os::write_some(client.socket.get(), greeting) == greeting.size())
        client.password.clear();
    else client.socket.close();
}

void PmiServer::watch(os::Poller& poller) {
    for (const auto& [rank, client] : clients_)
        poller.on_readable(client.socket.get(), std::bind_front(&PmiServer::hear, this, rank));
}

void PmiServer::reply(Client& client, std::string_view command, Reply fields) {
    if (fields.empty() || fields[0].first != "rc") fields.insert(fields.begin(), {"rc", "0"});
    if (const auto thread = lookup(client.request, "thrid")) fields.insert(fields.begin(), {"thrid", *thread});
    // A rank waits for each answer, so there is room for it.
    const auto text = spell(command, fields, client.version);
    if (client.socket && os::write_some(client.socket.get(), text) != text.size()) client.socket.close();
}

void PmiServer::hear(std::uint32_t rank) {
    const auto known = clients_.find(rank);
    if (known == clients_.end() || !known->second.socket) return;
    auto& client = known->second;
    const auto bytes = os::read_some(client.socket.get());
    if (!bytes) return;
    if (bytes->empty()) return client.socket.close();
    client.unread += *bytes;
    const auto refuse = [&](std::string_view why) {
        client.socket.close();
        if (client.password.empty())
            host_->cannot_serve(fmt("task {} does not speak PMI as we know it: {}", rank, why));
    };
    while (client.socket) {
        auto message = take_message(client.unread, client.version);
        if (!message) return refuse(message.error().what);
        if (!*message) return;
        client.request = std::move(*message).value_or(Fields{});
        const auto command = lookup(client.request, "cmd").value_or("");
        if (!client.password.empty()) greet(client);
        else if (client.version == PmiVersion::Two) answer_pmi2(rank, client, command);
        else if (!answer_pmi1(rank, client, command)) return refuse(fmt("it asks for '{}'", command));
    }
}

bool PmiServer::answer_pmi1(std::uint32_t rank, Client& client, std::string_view command) {
    const auto given = [&](std::string_view key) { return lookup(client.request, key).value_or(""); };
    const Reply unsupported{{"rc", "1"}, {"msg", "not_supported"}};
    if (client.is_spawning || client.request.contains("mcmd")) {
        client.is_spawning = !client.request.contains("endcmd");
        if (!client.is_spawning) host_->cannot_serve(fmt("task {} spawns processes, which only mpirun can do", rank));
    } else if (command == "init") {
        const bool is_second = given("pmi_version") == "2";
        host_->has_begun(rank);
        reply(client, "response_to_init",
              {{"pmi_version", is_second ? "2" : "1"}, {"pmi_subversion", is_second ? "0" : "1"}});
        if (is_second) client.version = PmiVersion::Two;
    } else if (command == "get_maxes") {
        reply(client, "maxes", {{"kvsname_max", "256"}, {"keylen_max", "64"}, {"vallen_max", "1024"}});
    } else if (command == "get_appnum") {
        reply(client, "appnum", {{"appnum", std::to_string(layout_->application_of(rank))}});
    } else if (command == "get_my_kvsname") {
        reply(client, "my_kvsname", {{"kvsname", layout_->name}});
    } else if (command == "get_universe_size") {
        reply(client, "universe_size", {{"size", std::to_string(layout_->part.all_tasks())}});
    } else if (command == "put") {
        values_[given("key")] = unshared_[given("key")] = given("value");
        reply(client, "put_result");
    } else if (command == "get") {
        const auto value = lookup(values_, given("key"));
        reply(client, "get_result", value ? Reply{{"value", *value}} : Reply{{"rc", "1"}, {"msg", "key_not_found"}});
    } else if (command == "barrier_in") {
        enter_barrier(client);
    } else if (command == "finalize") {
        host_->has_finalized(rank);
        reply(client, "finalize_ack");
    } else if (command == "abort") {
        host_->has_aborted(rank, parse_number<std::int32_t>(given("exitcode")).value_or(1));
    } else if (command.ends_with("_name")) {
        reply(client, fmt("{}_result", cut(command, '_').head), unsupported);
    } else {
        return false;
    }
    return true;
}

void PmiServer::answer_pmi2(std::uint32_t rank, Client& client, const std::string& command) {
    const auto given = [&](std::string_view key) { return lookup(client.request, key).value_or(""); };
    const auto answer = [&](Reply fields) { reply(client, command + "-response", std::move(fields)); };
    const auto size = std::to_string(layout_->part.all_tasks());
    if (command == "fullinit") {
        answer({{"pmi-version", "2"},
                {"pmi-subversion", "0"},
                {"rank", std::to_string(rank)},
                {"size", size},
                {"appnum", std::to_string(layout_->application_of(rank))},
                {"debugged", "FALSE"},
                {"pmiverbose", "FALSE"}});
    } else if (command == "job-getid") {
        answer({{"jobid", layout_->name}});
    } else if (command == "kvs-put") {
        values_[given("key")] = unshared_[given("key")] = given("value");
        answer({});
    } else if (command == "kvs-get") {
        answer(found(lookup(values_, given("key"))));
    } else if (command == "kvs-fence") {
        enter_barrier(client);
    } else if (command == "info-getjobattr") {
        const auto key = given("key");
        answer(found(key == "universeSize" ? size : key == mapping_key ? lookup(values_, key) : std::nullopt));
    } else if (command == "info-putnodeattr") {
        node_attributes_[given("key")] = given("value");
        answer({});
        answer_attribute_waiters();
    } else if (command == "info-getnodeattr") {
        const auto value = lookup(node_attributes_, given("key"));
        client.awaits_attribute = !value && same_ignoring_case(given("wait"), "TRUE");
        if (!client.awaits_attribute) answer(found(value));
    } else if (command == "finalize") {
        host_->has_finalized(rank);
        answer({});
        client.version = PmiVersion::One; // for the task's next program
    } else if (command == "abort") {
        host_->has_aborted(rank, parse_number<std::int32_t>(given("exitcode")).value_or(1));
    } else {
        answer({{"rc", "1"}, {"errmsg", "not supported"}});
    }
}

void PmiServer::answer_attribute_waiters() {
    for (auto& [rank, client] : clients_) {
        const auto value = lookup(node_attributes_, lookup(client.request, "key").value_or(""));
        if (value && std::exchange(client.awaits_attribute, false))
            reply(client, "info-getnodeattr-response", found(value));
    }
}

void PmiServer::enter_barrier(Client& client) {
    if (std::exchange(client.is_in_barrier, true) || ++in_barrier_ < layout_->local_ranks()) return;
    if (layout_->part.all_tasks() == 1) take_gathered({});
    else host_->gather({std::string(gather_key), protocol::encode(std::exchange(unshared_, {}))});
}

void PmiServer::take_gathered(std::string_view bytes) {
    for (Fields of_node; !bytes.empty() && protocol::decode_from(bytes, of_node); of_node.clear()) {
        for (auto& [key, value] : of_node) values_[key] = std::move(value);
    }
    in_barrier_ = 0;
    for (auto& [rank, client] : clients_) {
        if (std::exchange(client.is_in_barrier, false))
            reply(client, client.version == PmiVersion::One ? "barrier_out" : "kvs-fence-response");
    }
}

} // namespace stint::mpi
