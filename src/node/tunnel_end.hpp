// A node's end of a tunnel, through which commands on the user's machine reach one job's agent.
#pragma once

#include "node/agent_port.hpp"
#include "node/folder_sync.hpp"
#include "node/node_setup.hpp"
#include "offers/store_channel.hpp"

namespace stint::node {

class TunnelEnd {
public:
    struct Parts {
        const NodeSetup* setup = nullptr;
        os::ThreadPool* threads = nullptr;
        FolderSync* files = nullptr;
        std::function<void()> report_files; // at once
    };

    // `router` is the socket for the steps of a job that has several nodes.
    TunnelEnd(Parts parts, const Job& job, std::string word, const std::string& router);

    void serve();
    void watch(os::Poller& poller);

    [[nodiscard]] const std::string& word() const { return word_; }
    [[nodiscard]] bool is_claimed() const { return is_claimed_; }
    [[nodiscard]] bool has_said_all() const { return port_.is_idle() && held_.empty() && channel_.has_sent_all(); }
    // The user's machine has gone. Destroying this then hangs up on the agent.
    [[nodiscard]] bool is_dead() const {
        return os::tick() > channel_.last_heard() + offers::StoreChannel::longest_silence;
    }

private:
    void adapt(protocol::StartStep& step) const;
    void pass_up(protocol::FromNode packet);
    void send(const protocol::Upward& message) { channel_.send(protocol::encode(message)); }

    Parts parts_;
    std::string word_;
    std::string router_;
    std::string work_dir_;
    offers::StoreChannel channel_;
    AgentPort port_;
    Environment granted_;
    std::vector<protocol::ToNode> inbound_;
    std::map<std::uint32_t, std::vector<protocol::FromNode>> held_;         // by stream
    std::shared_ptr<TunnelEnd*> self_ = std::make_shared<TunnelEnd*>(this); // work on files may outlive it
    int following_ = 0;
    bool is_claimed_ = false;
};

} // namespace stint::node
