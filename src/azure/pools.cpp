#include "azure/pools.hpp"

#include "azure/json.hpp"
#include "azure/records.hpp"

namespace stint::azure {

Result<Json> Pools::find(const std::string& id) const {
    const auto record = batch_->call(account_, "GET", "/pools/" + url_encoded(id));
    if (!record && record.error().fault == Fault::Missing) return Json();
    return parse_json(TRY(record));
}

Result<std::vector<Json>> Pools::list() const { return batch_->list(account_, "/pools"); }

Result<Json> Pools::usual_image() const {
    auto images = TRY(batch_->list(account_, "/supportedimages"));
    std::erase_if(images, [](const Json& image) {
        return text_at(image, "imageReference.offer") != "ubuntu-hpc" ||
               !is_among(text_at(image, "verificationType"), "verified") ||
               !parse_number<std::uint32_t>(text_at(image, "imageReference.sku")); // others are for special hardware
    });
    if (images.empty()) return fail(Fault::Refused, "Batch offers no verified ubuntu-hpc image in this region");
    const auto newest =
        std::ranges::max_element(images, {}, [](const Json& image) { return text_at(image, "imageReference.sku"); });
    return Json{{"imageReference", at(*newest, "imageReference")}, {"nodeAgentSKUId", at(*newest, "nodeAgentSKUId")}};
}

Result<> Pools::add(const Json& body) const {
    const auto added = batch_->call(account_, "POST", "/pools", json_text(body));
    if (added) return {};
    // The first reply may have been lost.
    if (added.error().http_status == conflict &&
        at(find(text_at(body, "id")).value_or(Json()), "autoScaleFormula") == at(body, "autoScaleFormula"))
        return {};
    return std::unexpected(added.error());
}

Result<> Pools::set_scale(const std::string& id, const PoolScale& scale) const {
    auto set = batch_->call(
        account_, "POST", fmt("/pools/{}/enableautoscale", url_encoded(id)),
        json_text({{"autoScaleFormula", scale.formula()}, {"autoScaleEvaluationInterval", evaluation_interval}}));
    if (set) return {};
    if (set.error().http_status == conflict || set.error().http_status == too_many_requests)
        set.error().fault = Fault::Busy;
    return std::unexpected(set.error());
}

Result<> Pools::remove(const std::string& id) const {
    const auto removed = batch_->call(account_, "DELETE", "/pools/" + url_encoded(id));
    if (removed || removed.error().fault == Fault::Missing) return {};
    return std::unexpected(removed.error());
}

Result<Words> Pools::active_jobs(const std::string& id) const {
    Words jobs;
    for (const auto& job :
         TRY(batch_->list(account_, "/jobs?$select=id,poolInfo&$filter=" + url_encoded("state eq 'active'")))) {
        if (same_ignoring_case(text_at(job, "poolInfo.poolId"), id)) jobs.push_back(text_at(job, "id"));
    }
    return jobs;
}

} // namespace stint::azure
