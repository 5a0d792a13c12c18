#include "meter/node_accounts.hpp"

#include <algorithm>

namespace stint::meter {

NodeAccounts::NodeAccounts(Discovery found)
    : found_(std::move(found)), cpus_(cpus_in(read_word(found_.sysfs + "/devices/system/cpu/online")).size()) {
    if (cpus_ == 0) cpus_ = CpuLoad(found_.load).cpus().size();
    add_slots();
}

void NodeAccounts::add_slots() {
    while (slots_.size() < found_.sources.size()) {
        const auto& source = found_.sources[slots_.size()];
        auto& slot = slots_.emplace_back();
        for (const auto& sensor : source.sensors) slot.tallies.emplace_back(sensor.quantity);
        if (source.has_energy_of(Device::Cpu)) slot.load.emplace(found_.load);
    }
}

std::size_t NodeAccounts::holders_of(const Source& source) const {
    if (!source.board) return holders_.size();
    return static_cast<std::size_t>(std::ranges::count_if(
        holders_, [&](const auto& entry) { return std::ranges::contains(entry.second.boards, source.board); }));
}

void NodeAccounts::charge_node(Device device, double microjoules, double load) {
    std::vector<CpuUse> uses;
    std::vector<Bytes> memories;
    double held = 0;
    for (const auto& [number, holder] : holders_) {
        held += uses.emplace_back(holder.use).held;
        memories.push_back(std::max(holder.memory_held, holder.memory_in_use));
    }
    const auto cpus = static_cast<double>(cpus_);
    const auto shares =
        device == Device::Ram ? split_memory(memories, memory_, held >= cpus) : split_node(uses, {cpus, cpus * load});
    for (std::size_t at = 0; auto& [number, holder] : holders_)
        holder.microjoules.at(std::to_underlying(device)) += microjoules * shares[at++];
}

void NodeAccounts::charge_board(const Source& source, const Sensor& sensor, double gained) {
    auto& total = board_totals_[source.board.value_or(0)];
    if (sensor.tells_energy())
        gained = sensor.quantity == Quantity::Power ? total.add_gauge(gained) : total.add_counter(gained);
    else if (sensor.quantity != Quantity::Percent) return;
    const auto share = gained / static_cast<double>(holders_of(source));
    for (auto& [number, holder] : holders_) {
        if (std::ranges::contains(holder.boards, source.board))
            (sensor.tells_energy() ? holder.microjoules.at(std::to_underlying(Device::Gpu))
                                   : holder.gpu_microseconds) += share;
    }
}

// With no holder, a read only sets the point that the next one counts from.
void NodeAccounts::read(std::size_t source, os::Tick now) {
    auto& read_from = found_.sources[source];
    auto& slot = slots_[source];
    std::vector<Reading> readings(read_from.sensors.size());
    read_from.read(slot.read_at = now, readings);
    const double load = slot.load ? slot.load->mean_at(now) : 0;
    const bool is_held = holders_of(read_from) > 0;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        if (!is_held) slot.tallies[at].forget();
        const auto gained = slot.tallies[at].take(now, readings[at]);
        const auto& sensor = read_from.sensors[at];
        if (!is_held || !readings[at].has_value()) continue;
        if (read_from.board) charge_board(read_from, sensor, gained);
        else if (sensor.counts_in_total() && sensor.device != Device::Gpu) charge_node(sensor.device, gained, load);
    }
}

void NodeAccounts::settle_node(os::Tick now) {
    for (std::size_t at = 0; at < slots_.size(); ++at) {
        const auto& source = found_.sources[at];
        if (!source.board && now - slots_[at].read_at >= source.pace.shortest) read(at, now);
    }
}

void NodeAccounts::settle_boards(const Holder& holder, os::Tick now) {
    for (std::size_t at = 0; at < slots_.size(); ++at) {
        if (std::ranges::contains(holder.boards, found_.sources[at].board)) read(at, now);
    }
}

NodeAccounts::Number NodeAccounts::open(const Enrol& job, os::Tick now) {
    const auto held = static_cast<double>(job.has_whole_node ? std::max<std::size_t>(job.cpus, cpus_) : job.cpus);
    Holder holder{.use = {held, static_cast<double>(job.cpus)}, .memory_held = job.memory};
    if (job.has_whole_node || !job.gpus.empty()) {
        if (!std::exchange(looked_for_gpus_, true)) discover(found_, Backends::GpuOnly);
        add_slots();
        const auto list = job.has_whole_node ? std::nullopt : std::optional(join(job.gpus, ","));
        holder.boards = visible_boards(found_, {list, list}, holder.notes);
        holder.notes.insert(holder.notes.end(), found_.notes.begin(), found_.notes.end());
        if (holder.boards.empty() && !job.gpus.empty())
            holder.notes.emplace_back("Its GPUs' energy is missing, since no library for them was found.");
    }
    if (const auto advice = advice_on_locked_counters(found_)) holder.notes.push_back(*advice);
    settle_node(now);
    settle_boards(holder, now);
    const Number number{opened_++};
    holders_.emplace(number, std::move(holder));
    return number;
}

Account NodeAccounts::statement(Number number, const Enquire& enquiry, os::Tick now) {
    auto& holder = holders_.at(number);
    // The measurement is of the time that is being settled, so it applies first.
    if (enquiry.busy_cpus) holder.use.busy = std::clamp(*enquiry.busy_cpus, 0.0, holder.use.held);
    holder.memory_in_use = enquiry.memory_in_use.value_or(holder.memory_in_use);
    settle_node(now);
    if (enquiry.is_last) settle_boards(holder, now);

    Account account{.gpu_time = Duration(std::llround(holder.gpu_microseconds)), .notes = holder.notes};
    for (const auto& source : found_.sources) {
        for (const auto& sensor : source.sensors) {
            const bool is_its_own = sensor.device != Device::Gpu || std::ranges::contains(holder.boards, source.board);
            if (!sensor.counts_in_total() || !is_its_own) continue;
            auto& energy = account.energy ? *account.energy : account.energy.emplace();
            const auto amount = static_cast<std::uint64_t>(holder.microjoules.at(std::to_underlying(sensor.device)));
            (sensor.device == Device::Cpu   ? energy.cpu
             : sensor.device == Device::Ram ? energy.memory
                                            : energy.gpu) = EnergyPart{{amount}, sensor.role == Role::Estimate};
            if (sensor.role == Role::Estimate) energy.basis = lookup(sensor.facts, "basis").value_or("");
        }
    }
    return account;
}

std::optional<os::Tick> NodeAccounts::next_time() const {
    std::optional<os::Tick> next;
    for (std::size_t at = 0; at < slots_.size(); ++at) {
        const auto due = slots_[at].read_at + found_.sources[at].pace.longest;
        if (holders_of(found_.sources[at]) > 0) next = std::min(next.value_or(due), due);
    }
    return next;
}

void NodeAccounts::advance(os::Tick now) {
    for (std::size_t at = 0; at < slots_.size(); ++at) {
        const auto& source = found_.sources[at];
        if (now >= slots_[at].read_at + source.pace.longest && holders_of(source) > 0) read(at, now);
    }
}

} // namespace stint::meter
