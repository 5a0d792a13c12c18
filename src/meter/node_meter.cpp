#include "meter/node_meter.hpp"

#include "meter/node_accounts.hpp"
#include "meter/variables.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/channel.hpp"

#include <list>

namespace stint::meter {
namespace {

// A job that ends waits for its figure, so most of those must not cost a read of the load.
constexpr Duration load_period = std::chrono::milliseconds(100);

struct Client {
    protocol::Channel channel;
    std::optional<NodeAccounts::Number> account; // the engine has none: it only keeps the meter there
};

// False once it has gone.
bool serve(Client& client, NodeAccounts& accounts) {
    while (const auto message = client.channel.take<ToMeter>()) {
        const auto* job = std::get_if<Enrol>(&*message);
        const auto* enquiry = std::get_if<Enquire>(&*message);
        if (job != nullptr && !client.account) client.account = accounts.open(*job, os::tick());
        if (enquiry == nullptr || !client.account) continue;
        client.channel.send(accounts.statement(*client.account, *enquiry, os::tick()));
        if (!enquiry->is_last) continue;
        accounts.close(*client.account);
        client.account.reset();
    }
    if (client.channel.is_open()) return true;
    if (client.account) {
        accounts.statement(*client.account, {}, os::tick()); // so that the others do not pay for its last second
        accounts.close(*client.account);
    }
    return false;
}

} // namespace

void run_node_meter(const os::Fd& listener) {
    os::set_process_name("stint-meter");
    os::take_over(listener);
    const auto environment = os::current_environment();
    Discovery found{.sysfs = sysfs_root(environment),
                    .estimate = estimate_inputs(environment),
                    .load = {.shortest_gap = load_period}};
    discover(found, Backends::CpuEnergy);
    NodeAccounts accounts(std::move(found));

    std::list<Client> clients;
    const auto accept = [&] {
        while (auto socket = os::accept_from(listener)) {
            clients.push_back({protocol::Channel(std::move(socket))});
            clients.back().channel.read();
        }
    };
    for (accept(); true;) {
        for (auto client = clients.begin(); client != clients.end();)
            client = serve(*client, accounts) ? std::next(client) : clients.erase(client);
        if (clients.empty()) accept();
        if (clients.empty()) return;
        accounts.advance(os::tick());
        os::Poller poller;
        poller.on_readable(listener.get(), accept);
        for (auto& client : clients) client.channel.watch(poller);
        poller.wake_at(accounts.next_time());
        poller.wait();
    }
}

} // namespace stint::meter
