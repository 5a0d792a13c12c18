// A record is 3 kB, of which we want a dozen values, and a workspace can have a million. So this builds no tree,
// and uses Boost's parser, which is several times as fast as the one that the rest of this room uses.
#include "azure/history_page.hpp"

#include "azure/json.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/src.hpp>

namespace stint::azure {
namespace {

using Code = boost::system::error_code;
using Text = boost::json::string_view;

// How many objects and lists are open around a value.
constexpr int in_page = 1;
constexpr int in_run = 3;
constexpr int in_section = 4;

RunKind kind_named(std::string_view type) {
    const auto is = [&](std::string_view known) { return same_ignoring_case(type, known); };
    if (is("azureml.scriptrun") || is("azureml.StepRun")) return RunKind::Script;
    if (is("azureml.PipelineRun") || is("automl")) return RunKind::Pipeline;
    return is("hyperdrive") ? RunKind::Sweep : RunKind::Other;
}

class PageReader {
public:
    static constexpr std::size_t max_object_size = SIZE_MAX;
    static constexpr std::size_t max_array_size = SIZE_MAX;
    static constexpr std::size_t max_key_size = SIZE_MAX;
    static constexpr std::size_t max_string_size = SIZE_MAX;

    RunPage page;
    bool is_list = false;

    bool on_object_begin(Code& /*code*/) {
        enter();
        if (depth_ == in_run && in_list_) page.runs.push_back({.seen = now_});
        return true;
    }
    bool on_object_end(std::size_t /*size*/, Code& /*code*/) {
        if (depth_-- == in_run && in_list_) finish(page.runs.back());
        return true;
    }
    bool on_array_begin(Code& /*code*/) {
        enter();
        return depth_ != in_run || !in_list_; // a run is an object
    }
    bool on_array_end(std::size_t /*size*/, Code& /*code*/) {
        --depth_;
        return true;
    }

    // A text comes in parts only if it has escapes.
    bool on_key_part(Text part, std::size_t /*size*/, Code& /*code*/) { return keep(part); }
    bool on_string_part(Text part, std::size_t /*size*/, Code& /*code*/) { return keep(part); }
    bool on_key(Text last, std::size_t /*size*/, Code& /*code*/) {
        key_ = parts_.empty() ? last : Text(escaped_key_ = whole(last));
        return true;
    }
    bool on_string(Text last, std::size_t /*size*/, Code& /*code*/) {
        const auto text = whole(last);
        if (depth_ == in_page && key_ == "continuationToken") page.next.token = text;
        else if (depth_ == in_page && key_ == "nextLink") page.next.link = text;
        else if (depth_ == in_run && in_list_) take_member(page.runs.back(), text);
        else if (depth_ == in_section && in_list_) take_detail(page.runs.back(), text);
        return true;
    }
    bool on_int64(std::int64_t number, Text /*text*/, Code& /*code*/) {
        const bool counts_nodes =
            (key_ == "instanceCount" && section_ == "compute") || (key_ == "nodeCount" && section_ == "computeRequest");
        if (depth_ == in_section && in_list_ && counts_nodes && std::in_range<std::int32_t>(number) && number > 0)
            page.runs.back().nodes = std::max(page.runs.back().nodes, static_cast<std::uint32_t>(number));
        return true;
    }
    bool on_bool(bool truth, Code& /*code*/) {
        if (depth_ == in_run && in_list_ && key_ == "hidden") page.runs.back().is_hidden = truth;
        return true;
    }

    static bool on_document_begin(Code& /*code*/) { return true; }
    static bool on_document_end(Code& /*code*/) { return true; }
    static bool on_number_part(Text /*text*/, Code& /*code*/) { return true; }
    static bool on_uint64(std::uint64_t /*number*/, Text /*text*/, Code& /*code*/) { return true; }
    static bool on_double(double /*number*/, Text /*text*/, Code& /*code*/) { return true; }
    static bool on_null(Code& /*code*/) { return true; }
    static bool on_comment_part(Text /*text*/, Code& /*code*/) { return true; }
    static bool on_comment(Text /*text*/, Code& /*code*/) { return true; }

private:
    void enter() {
        if (depth_ == in_page) {
            in_list_ = key_ == "value" || key_ == "runs";
            is_list = is_list || in_list_ || key_ == "errors";
        }
        if (depth_ == in_run) section_ = key_;
        ++depth_;
    }

    bool keep(std::string_view part) {
        parts_ += part;
        return true;
    }

    // Valid until the next text that has escapes.
    std::string_view whole(std::string_view last) {
        if (parts_.empty()) return last;
        joined_ = std::exchange(parts_, {}).append(last);
        return joined_;
    }

    void take_member(PastRun& run, std::string_view text) const {
        if (key_ == "runId") run.name = text;
        else if (key_ == "parentRunId") run.parent = text;
        else if (key_ == "status") run.status = text;
        else if (key_ == "displayName" && text != run.name) run.title = text;
        else if (key_ == "target") run.compute = text;
        else if (key_ == "runType") run.kind = kind_named(text);
        else if (key_ == "createdUtc") run.created = parse_timestamp(text);
        else if (key_ == "startTimeUtc") run.started = parse_timestamp(text);
        else if (key_ == "endTimeUtc") run.ended = parse_timestamp(text);
    }

    void take_detail(PastRun& run, std::string_view text) {
        if (key_ == "userName" && section_ == "createdBy") run.user = text;
        else if (key_ == "azureml.runsource" && section_ == "properties") source_ = kind_named(text);
        else if ((key_ == "vmSize" || key_ == "instanceType") && section_ == "compute") run.size = text;
        else if (key_ == "priority" && section_ == "compute") run.is_spot = is_among(text, "LowPriority Spot");
    }

    void finish(PastRun& run) {
        const auto source = std::exchange(source_, RunKind::Other);
        if (run.kind == RunKind::Other || source == RunKind::Sweep) run.kind = source;
        run.phase = phase_of(run.status, run.started.has_value());
    }

    Instant now_ = os::now();
    int depth_ = 0;
    bool in_list_ = false;
    RunKind source_ = RunKind::Other; // older runs have their type only as a property
    std::string_view key_;            // in the page, unless it has escapes
    std::string escaped_key_;
    std::string section_; // the key of the object that is open in a run
    std::string parts_;
    std::string joined_;
};

} // namespace

Result<RunPage> parse_run_page(std::string_view body) {
    // Whatever someone has put in a tag must not hide the other runs of its page.
    boost::json::parse_options options;
    options.max_depth = 256;
    options.allow_invalid_utf8 = options.allow_invalid_utf16 = true;
    boost::json::basic_parser<PageReader> parser(options);
    Code code;
    parser.write_some(false, body.data(), body.size(), code);
    auto& reader = parser.handler();
    if (code || !parser.done() || !reader.is_list || std::ranges::contains(reader.page.runs, "", &PastRun::name))
        return fail(Fault::Unreachable, "Azure's answer is not a list of runs");
    return std::move(reader.page);
}

} // namespace stint::azure
