// Makes the agent's socket of a job elsewhere lead to that agent, through the store. So srun, salloc and the rest talk
// to it as they would on this machine.
#pragma once

#include "engines/remote/offers.hpp"
#include "offers/store_channel.hpp"
#include "protocol/channel.hpp"

#include <deque>

namespace stint::engines::remote {

class Tunnels {
public:
    Tunnels(os::ThreadPool& threads, Host& host, Offers& offers) : threads_(&threads), host_(&host), offers_(&offers) {}

    // It listens while the job runs. That of a batch job closes a minute after its last use.
    void open(const Job& job);
    [[nodiscard]] bool listens(JobId job) const;
    void act(const SharedBackend& backend);
    void watch(os::Poller& poller);

private:
    struct Tunnel {
        Job job;
        std::string word;
        os::Fd listener;
        std::optional<offers::StoreChannel> channel;
        std::map<std::uint32_t, protocol::Channel> streams;
        std::uint32_t next_stream = 0;
        std::deque<protocol::ToNode> outgoing;
        std::deque<protocol::Upward> incoming;
        Operation upload;
        bool has_fresh_folder = false;
        os::Tick used = os::tick();

        [[nodiscard]] bool is_congested() const;
    };

    void pass_down(Tunnel& tunnel, const SharedBackend& backend);
    void pass_up(Tunnel& tunnel);
    // False once it is of no more use.
    bool serve(Tunnel& tunnel, const SharedBackend& backend);

    os::ThreadPool* threads_;
    Host* host_;
    Offers* offers_;
    std::map<JobId, Tunnel> tunnels_;
    bool has_changed_ = false; // so that the offers must act
};

} // namespace stint::engines::remote
