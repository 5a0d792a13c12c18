// Whatever a service answers, given to every reader of Azure's answers. None may throw.
#include "azure/batch_records.hpp"
#include "azure/history_page.hpp"
#include "azure/http.hpp"
#include "azure/json.hpp"
#include "compute/record.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {
namespace {

void read_record(const azure::Json& record) {
    (void)azure::parse_run(record);
    (void)azure::parse_job(record);
    const auto& sizes = azure::at(record, "sizes");
    (void)azure::parse_compute(record, sizes);
    (void)azure::parse_datastore(record);
    (void)azure::parse_batch_account(record);
    (void)azure::parse_pool(record, azure::at(record, "counts"), sizes);
    (void)azure::parse_batch_job(record);
    (void)azure::parse_task(record);
    (void)azure::describe_batch_error(record);
    (void)compute::error_messages(record);
    for (const auto& schedule : compute::parse_record(record).plan.schedules)
        require(!compute::describe(schedule).empty());
}

} // namespace

void try_input(std::string_view text) {
    (void)accepted(azure::parse_run_page(text));
    (void)azure::parse_timestamp(text);
    require(!azure::failure(400, text).what.empty());
    read_record(azure::parse_json(text));
}

} // namespace stint::fuzz
