// A whole script, read as qsub reads it in both flavours, and then listed as qstat lists it.
#include "dialects/pbs/file_names.hpp"
#include "dialects/pbs/job_record.hpp"
#include "dialects/pbs/job_table.hpp"
#include "dialects/pbs/submission.hpp"
#include "fuzz.hpp"

#include <algorithm>

namespace stint::fuzz {
namespace {

void list(const protocol::Submit& request) {
    Job job{.id = JobId{7}, .array_id = JobId{7}, .spec = request.spec, .submitted = noon};
    if (!request.tasks.empty()) {
        job.array = {request.tasks.size(), request.tasks.front(), request.tasks.back()};
        job.task = request.tasks.back();
    }
    for (const auto stream : {&Streams::output, &Streams::error})
        require(pbs::stream_path(job, stream).starts_with('/'));
    const pbs::JobStatus status{.job = job};
    for (const bool is_alternate : {false, true}) {
        const auto row = pbs::JobTable{job.spec.dialect, noon, is_alternate}.row(status);
        require(split_list(row, blanks).size() == (is_alternate ? 11 : 6));
    }
    const auto record = pbs::job_record(status, request.inheritance.environment, job.spec.dialect, noon);
    const auto written = [&](pbs::RecordStyle::Format format) {
        pbs::RecordWriter writer(pbs::job_kind, {.format = format});
        const auto text = writer.write(record);
        return text + writer.finish();
    };
    using enum pbs::RecordStyle::Format;
    for (const auto format : {Delimited, Xml}) require(std::ranges::count(written(format), '\n') == 1);
    require(written(Json).ends_with("}\n") && written(Wrapped).size() >= written(Unwrapped).size());
}

} // namespace

void try_input(std::string_view text) {
    const dialects::Caller caller{{{{"HOME", "/home/me"}, {"A", "a,b"}}}, "/home/me", "host", {"qsub"}};
    for (const auto flavour : {Dialect::Pbs, Dialect::Torque}) {
        const auto script = pbs::check_script(text, "");
        if (!accepted(script)) continue;
        const auto header = pbs::read_directives(*script, pbs::usual_prefix, "");
        pbs::JobOptions options{.flavour = flavour};
        if (!accepted(header) || !accepted(pbs::add_directives(options, *header))) continue;
        if (const auto request = pbs::make_submission(options, caller, "STDIN", noon); accepted(request))
            list(*request);
    }
}

} // namespace stint::fuzz
