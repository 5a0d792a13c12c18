#include "dialects/lsf/submission.hpp"

#include "core/limits.hpp"
#include "dialects/common/exports.hpp"
#include "dialects/common/signals.hpp"
#include "dialects/common/variable_lists.hpp"
#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/requirement.hpp"
#include "dialects/lsf/values.hpp"
#include "dialects/lsf/wording.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "results/utf8.hpp"

#include <algorithm>
#include <sys/resource.h>

namespace stint::lsf {
namespace {

constexpr std::size_t longest_default_name = 256;
constexpr std::size_t longest_shown_command = 4096;
constexpr std::int32_t usual_priority = 50;
constexpr std::int32_t highest_priority = 100;

// On one line, as LSF shows a script.
std::string shown(std::string_view text, std::size_t most) {
    text = trim(text);
    while (most > 0 && most < text.size() && results::continues_character(text[most])) --most;
    std::string line(text.substr(0, most));
    std::ranges::replace(line, '\n', ';');
    return line;
}

std::uint32_t divide_up(std::uint64_t whole, std::uint32_t part) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>((whole + part - 1) / part, UINT32_MAX));
}

bool is_known_shell(std::string_view path) {
    return std::ranges::contains(split("sh bash dash ksh zsh", ' '), os::base_name(path));
}

// The ledger keeps this for good, so the values of variables, which may be secrets, are left out.
std::string submit_line(Words words) {
    for (std::size_t at = 1; at < words.size(); ++at) {
        if (words[at - 1] == "-env") words[at] = dialects::without_values(words[at]);
    }
    return join(words, " ");
}

// Reads the options in order, and then puts together what depends on several.
class Builder {
public:
    Builder(const Arguments& arguments, const Circumstances& circumstances)
        : arguments_(&arguments), caller_(circumstances.caller), config_(circumstances.config),
          finder_(circumstances.finder), now_(circumstances.now) {}

    Result<protocol::Submit> build(std::string_view command) {
        spec().dialect = Dialect::Lsf;
        spec().partition = join(split_list(config_->default_queue, blanks), ",");
        spec().account = config_->default_project;
        spec().work_dir = spec().submit_dir = caller_->directory;
        spec().submit_host = caller_->host;
        spec().submit_line = submit_line(caller_->command_line);
        spec().command = shown(command, longest_shown_command);
        spec().attributes[attribute::user] = os::current_user().name;
        for (const auto& given : arguments_->options) {
            const auto taken = is_overridden(given) ? Result<>() : take(given);
            if (taken) continue;
            const auto& advice = taken.error().advice;
            return fail(taken.error().fault, taken.error().what,
                        given.origin.empty() ? advice : join(split_list(given.origin + '\n' + advice, "\n"), ": "));
        }
        if (spec().name.empty()) spec().name = shown(command, longest_default_name);
        if (!spec().account.empty()) spec().attributes["P"] = spec().account;
        TRY(check_combination());
        TRY(set_resources());
        set_streams();
        set_environment();
        set_mail();
        if (const auto condition = arguments_->value("w"))
            spec().dependencies = TRY(parse_condition(*condition, *finder_, submit_.tasks));
        spec().dependencies.cancel_if_impossible = arguments_->has("ti");
        return std::move(submit_);
    }

private:
    JobSpec& spec() { return submit_.spec; }

    // A directive that the command line overrides may be one that could not be read.
    [[nodiscard]] bool is_overridden(const GivenOption& given) const {
        return given.name != "R" && given.name != "env" && given.name != "f" &&
               arguments_->last_of({given.name}) != &given;
    }

    Result<> take(const GivenOption& given) {
        const auto& [name, value, origin] = given;
        if (name == "R") {
            auto& all = spec().attributes["R"];
            all += (all.empty() ? "" : " ") + value;
            if (all.size() > requirement_bytes) return refuse(value, "Bad resource requirement: the limit is 64 KiB");
            return add_requirement(requirement_, value, config_->unit.value_or(megabyte));
        }
        if (name == "f") return add_copy(value);
        if (name == "env") return add_variables(value);
        if (is_kept_as_given(name)) spec().attributes[std::string(name)] = value.empty() ? "y" : value;
        if (name == "gpu") return add_gpus(requirement_, value);
        if (name == "J") return set_name(value);
        take_word(name, value);
        TRY(take_time(name, value));
        TRY(take_size(name, value));
        return take_number(name, value);
    }

    static bool is_kept_as_given(std::string_view name) {
        return !std::ranges::contains(split("q J n W b t H K x r rn cwd i oo eo o e Jd u U clusters Zs -rehearse", ' '),
                                      name);
    }

    void take_word(std::string_view name, const std::string& value) {
        if (name == "q") spec().partition = join(split_list(value, blanks), ",");
        else if (name == "P") spec().account = value;
        else if (name == "Jd") spec().comment = value;
        else if (name == "U") spec().reservation = value;
        else if (name == "u") spec().mail_user = value;
        else if (name == "i") spec().streams.input = value;
        else if (name == "cwd")
            spec().work_dir = value == "." ? caller_->directory : os::absolute_path(value, caller_->directory);
        else if (name == "H") submit_.hold = true;
        else if (name == "r") spec().requeue = Requeue::AlsoAfterNodeFailure;
        else if (name == "rn") spec().requeue = Requeue::OnRequest;
        else if (name == "m") set_hosts(value);
    }

    Result<> take_time(std::string_view name, const std::string& value) {
        if (name == "b" || name == "t") {
            auto& moment = name == "b" ? spec().begin : spec().deadline;
            moment = parse_moment(value, now_);
            if (!moment) return refuse(value, "Bad time specification", "a time is [[[YEAR:]MONTH:]DAY:]HOUR:MINUTE");
        }
        if (name != "W" && name != "We" && name != "c" && name != "wt") return {};
        const auto time = parse_minutes(value);
        if (!time) return refuse(value, "Bad time specification", "it is MINUTES or HOURS:MINUTES, with no seconds");
        if (name == "W") spec().time_limit = time;
        if (name == "c") add_limit(RLIMIT_CPU, static_cast<std::uint64_t>(time->count()));
        if (name == "wt") warning_lead_ = *time;
        return {};
    }

    Result<> take_size(std::string_view name, std::string_view value) {
        if (name.size() != 1 || !std::string_view("MvCSDF").contains(name[0])) return {};
        const auto unit = name == "D" || name == "F" ? kilobyte : config_->unit.value_or(kilobyte);
        const auto size = parse_size(value.ends_with('!') ? value.substr(0, value.size() - 1) : value, unit);
        if (!size) return refuse(value, fmt("Bad size for -{}", name), "a size is such as 4000, 500MB or 4G");
        if (name == "M") memory_limit_ = size;
        if (name == "M") spec().attributes["M"] = std::to_string(size->count);
        if (name == "C") add_limit(RLIMIT_CORE, size->count);
        if (name == "S") add_limit(RLIMIT_STACK, size->count);
        if (name == "D") add_limit(RLIMIT_DATA, size->count);
        if (name == "F") add_limit(RLIMIT_FSIZE, size->count);
        return {};
    }

    Result<> take_number(std::string_view name, const std::string& value) {
        if (name == "n" || name == "nnodes") {
            auto& count = name == "n" ? slots_ : nodes_;
            count = parse_slots(value);
            if (!count) return refuse(value, fmt("Bad argument for option -{}", name));
        } else if (name == "sp") {
            const auto priority = parse_number<std::int32_t>(value).value_or(0);
            if (priority < 1 || priority > highest_priority)
                return refuse(value, "Bad user priority", "it is from 1 to 100");
            spec().nice = usual_priority - priority;
        } else if (name == "wa") {
            warning_signal_ = dialects::parse_signal(value);
            if (!warning_signal_) return refuse(value, "Illegal signal value");
        }
        return {};
    }

    void add_limit(int resource, std::uint64_t most) {
        spec().attributes[attribute::limits] += fmt("{}={} ", resource, most);
    }

    Result<> set_name(std::string_view text) {
        auto [name, elements, throttle] = TRY(parse_job_name(text));
        spec().name = std::move(name);
        submit_.tasks = std::move(elements);
        submit_.throttle = throttle;
        return {};
    }

    // A + says how much a host is preferred, and a ! that it is to be the first.
    void set_hosts(std::string_view list) {
        Words hosts;
        for (const auto& word : split_list(list, blanks)) hosts.push_back(word.substr(0, word.find_first_of("+!")));
        spec().required_nodes = std::ranges::contains(hosts, "others") ? "" : join(hosts, ",");
    }

    // LOCAL > REMOTE, with <, <<, >< or <> in place of the >
    Result<> add_copy(std::string_view text) {
        const auto start = std::min(text.size(), text.find_first_of("<>"));
        const auto sign = text.substr(start, text.find_first_not_of("<>", start) - start);
        const auto local = trim(text.substr(0, start));
        const auto remote = trim(text.substr(start + sign.size()));
        if (local.empty() || !std::ranges::contains(split("> < << >< <>", ' '), sign))
            return refuse(text, "Bad file transfer", R"(it is such as -f "input > /tmp/input")");
        const auto here = (local.starts_with('/') ? "" : R"("$LS_SUBCWD"/)") + shell_quote(local);
        const auto there = shell_quote(remote.empty() ? local : remote);
        const auto unless_same = fmt("[ {} -ef {} ] || ", here, there);
        if (sign.contains('>'))
            spec().attributes[attribute::copy_in] += fmt("{}cp -- {} {} || exit\n", unless_same, here, there);
        if (sign.contains('<'))
            spec().attributes[attribute::copy_out] +=
                unless_same +
                (sign == "<<" ? fmt("cat -- {} >> {}\n", there, here) : fmt("cp -- {} {}\n", there, here));
        return {};
    }

    Result<> add_variables(std::string_view list) {
        passes_all_ = passes_all_.value_or(false);
        for (const auto& written : dialects::split_variable_list(list)) {
            const std::string entry(trim(written));
            if (cut(entry, '=').head.empty())
                return refuse(dialects::without_values(list), "Bad environment variable list");
            if (entry == "all" || entry == "none") passes_all_ = entry == "all";
            else variables_.push_back(entry);
        }
        return {};
    }

    Result<> check_combination() {
        if (is_interactive(*arguments_) && (arguments_->has("K") || !submit_.tasks.empty()))
            return refuse("-I", "An interactive job cannot be an array, or be used with -K");
        if (const auto folder = arguments_->value("cwd").value_or(""); folder.contains("%J") || folder.contains("%I"))
            return refuse(folder, "Not supported: a pattern in -cwd; change to that folder in the job");
        if (const auto shell = arguments_->value("L"); shell && !is_known_shell(*shell))
            return refuse(*shell, "Not supported: a login shell that is not sh, bash, dash, ksh or zsh");
        if (warning_signal_.has_value() != warning_lead_.has_value()) return refuse("-wa", "It goes together with -wt");
        if (warning_signal_) spec().warning = {warning_signal_.value_or(0), warning_lead_.value_or(Seconds{}), true};
        submit_.names_time_limit = spec().time_limit.has_value();
        return {};
    }

    Result<> set_resources() {
        auto& resources = spec().resources;
        const auto slots = slots_.value_or(nodes_.value_or(1));
        resources.tasks = slots;
        resources.has_default_cpus = !slots_ && !requirement_.cores_per_slot;
        resources.cpus_per_task = requirement_.cores_per_slot;
        resources.exclusive = arguments_->has("x") || nodes_;
        resources.exact_nodes = nodes_ || requirement_.on_one_host || requirement_.slots_per_host;
        resources.nodes = nodes_.value_or(divide_up(slots, requirement_.slots_per_host.value_or(slots)));
        if (resources.nodes > slots || (resources.nodes > 1 && requirement_.on_one_host))
            return refuse("-nnodes", "It needs a slot on each host, and no span[hosts=1]");
        if (nodes_ && !slots_) resources.tasks.reset(); // every CPU is a slot
        const std::uint64_t gpus = requirement_.gpus.value_or(0);
        resources.gpus = divide_up(requirement_.gpus_per == Per::Slot ? gpus * slots : gpus, 1);
        resources.gpus_in_all = requirement_.gpus_per != Per::Host;
        resources.visible_gpus = dialects::visible_gpus(caller_->inheritance.environment);

        const auto memory = rounded_up(requirement_.memory.value_or(memory_limit_.value_or(Bytes{})));
        const auto per = requirement_.memory_per.value_or(config_->reserves_per_slot ? Per::Slot : Per::Host);
        const auto cpus = per == Per::Job ? resources.cpu_count() : resources.cpus_per_task.value_or(1);
        if (memory.count != 0 && per == Per::Host) resources.memory = {memory, MemoryRequest::Per::Node};
        else if (memory.count != 0) resources.memory = {{divide_up(memory.count, cpus)}, MemoryRequest::Per::Cpu};
        spec().constraint = join(requirement_.features, "&");
        spec().licenses = join(Words(requirement_.licenses.begin(), requirement_.licenses.end()), ",");
        return {};
    }

    void set_streams() {
        auto& streams = spec().streams;
        const auto* const output = arguments_->last_of({"o", "oo"});
        const auto* const error = arguments_->last_of({"e", "eo"});
        const auto folder = arguments_->value("outdir").transform(
            [&](const auto& path) { return os::absolute_path(path, caller_->directory); });
        if (folder) spec().attributes["outdir"] = *folder;
        if (folder) streams.output = *folder + (submit_.tasks.empty() ? "/lsf-%J.out" : "/lsf-%J_%I.out");
        const auto file_of = [&](GivenOption given, std::string_view ending) {
            if (folder) given.value = os::absolute_path(given.value, *folder);
            const auto status = os::status_of(os::absolute_path(given.value, spec().work_dir));
            if (!given.value.ends_with('/') && (!status || !S_ISDIR(status->st_mode))) return given.value;
            return fmt("{}{}%J{}.{}", given.value, given.value.ends_with('/') ? "" : "/",
                       submit_.tasks.empty() ? "" : ".%I", ending);
        };
        if (output != nullptr) streams.output = file_of(*output, "out");
        if (error != nullptr) spec().attributes[attribute::error_file] = streams.error = file_of(*error, "err");
        const bool adds_output = output != nullptr && output->name == "o";
        const bool adds_error = error != nullptr && error->name == "e";
        streams.append = adds_output || adds_error;
        if (streams.append && output != nullptr && !adds_output) spec().attributes[attribute::replaced] = "output";
        if (streams.append && error != nullptr && !adds_error) spec().attributes[attribute::replaced] = "error";
    }

    void set_mail() {
        const auto events = split_list(arguments_->value("notify").value_or(""), blanks);
        const auto asks = [&](std::string_view event) { return std::ranges::contains(events, event); };
        const bool would_mail_output = arguments_->has("u") && arguments_->last_of({"o", "oo"}) == nullptr;
        Words words;
        if (arguments_->has("B") || asks("start")) words.emplace_back("BEGIN");
        if (arguments_->has("N") || asks("done") || would_mail_output) words.emplace_back("END");
        if (arguments_->has("Ne") || asks("exit")) words.emplace_back("FAIL");
        spec().mail_events = join(words, ",");
    }

    void set_environment() {
        submit_.inheritance = dialects::whole_inheritance(*caller_);
        auto& environment = submit_.inheritance.environment;
        forget_enclosing_job(environment);
        if (!passes_all_.value_or(!arguments_->has("L"))) {
            auto bare = dialects::own_variables(environment);
            bare.merge(dialects::login_variables(environment));
            for (const auto* name : {"LSF_ENVDIR", "LSF_UNIT_FOR_LIMITS"}) bare.insert(environment.extract(name));
            environment = std::move(bare);
        }
        for (const auto& entry : variables_) {
            const auto [name, given] = cut(entry, '=');
            const auto value =
                given ? std::optional<std::string>(*given) : lookup(caller_->inheritance.environment, name);
            if (name.starts_with('~')) environment.erase(std::string(name.substr(1)));
            else if (value) environment[submit_.named_variables.emplace_back(name)] = *value;
        }
        // So that the commands in the job mean its cluster.
        if (const auto cluster = arguments_->value("clusters")) environment["STINT_CLUSTER"] = *cluster;
    }

    const Arguments* arguments_;
    const dialects::Caller* caller_;
    const Config* config_;
    const JobFinder* finder_;
    Instant now_;
    protocol::Submit submit_;
    Requirement requirement_;
    std::optional<std::uint32_t> slots_;
    std::optional<std::uint32_t> nodes_;
    std::optional<Bytes> memory_limit_;
    std::optional<int> warning_signal_;
    std::optional<Seconds> warning_lead_;
    std::optional<bool> passes_all_;
    Words variables_;
};

} // namespace

std::string command_line(const Words& words) {
    if (words.size() == 1) return words[0];
    Words parts;
    for (const auto& word : words)
        parts.push_back(word.empty() || word.find_first_of(blanks) != std::string::npos ? shell_quote(word) : word);
    return join(parts, " ");
}

bool is_interactive(const Arguments& arguments) {
    return arguments.last_of({"I", "Ip", "Is", "IS", "ISp", "ISs"}) != nullptr;
}

Result<protocol::Submit> make_submission(const Arguments& arguments, std::string_view command,
                                         const Circumstances& circumstances) {
    return Builder(arguments, circumstances).build(command);
}

void leave_out_site_options(Arguments& arguments, const JobFinder& finder, Words& changes) {
    const JobFinder generous{[](std::string_view) { return std::vector{JobId{1}}; }, [](JobId) { return TaskSet{}; }};
    std::erase_if(arguments.options, [&](const GivenOption& given) {
        const auto& [name, value, origin] = given;
        const bool is_foreign =
            (name == "R" && value.contains('{')) || (name == "cwd" && value.contains('%')) ||
            (name == "L" && (!os::exists(value) || !is_known_shell(value))) ||
            (name == "outdir" && value.starts_with('/') && !os::exists(os::parent_directory(value))) ||
            (name == "w" && !parse_condition(value, finder) && parse_condition(value, generous));
        if (is_foreign) changes.push_back(fmt("-{} {} is left out", name, value));
        return is_foreign;
    });
}

} // namespace stint::lsf
