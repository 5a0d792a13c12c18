#include "dialects/all/settings.hpp"

#include "dialects/lsf/setting.hpp"
#include "dialects/pbs/setting.hpp"
#include "dialects/slurm/job_setting.hpp"

namespace stint::dialects {

const Setting& setting_of(const JobSpec& spec) {
    switch (spec.dialect) {
    case Dialect::Pbs:
    case Dialect::Torque: return pbs::setting();
    case Dialect::Lsf: return lsf::setting();
    case Dialect::Slurm: break;
    }
    return slurm::setting();
}

std::string stream_path(const Job& job, const std::string Streams::* stream) {
    return job.spec.streams.are_paths ? job.spec.streams.*stream : setting_of(job.spec).stream_path(job, stream);
}

Streams stream_paths(const Job& job) {
    return {stream_path(job, &Streams::input), stream_path(job, &Streams::output), stream_path(job, &Streams::error),
            job.spec.streams.append, true};
}

} // namespace stint::dialects
