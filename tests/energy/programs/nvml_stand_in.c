// libnvidia-ml.so.1 for machines without a GPU. hardware.py writes the files beside it that describe the cards.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <nvml.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { most_cards = 16, most_rows = 4096 };

struct nvmlDevice_st {
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    double watts;
    double counter_watts;
    char lacks[128];
    char slices[256];
    nvmlDevice_t board; // of a MIG slice
};

struct Row {
    double seconds;
    unsigned instant_milliwatts;
    unsigned average_milliwatts;
    unsigned long long millijoules;
    unsigned sampled_milliwatts; // a trace need not have them
};

static struct nvmlDevice_st cards[most_cards];
static struct nvmlDevice_st slices[most_cards];
static unsigned card_count;
static struct Row trace[most_rows];
static unsigned row_count;
static double origin;
static double origin_date;
static int users;

static double seconds_of(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double now(void) { return seconds_of(CLOCK_MONOTONIC); }

static FILE* open_beside(const char* name, const char* mode) {
    Dl_info self;
    char path[PATH_MAX];
    dladdr(cards, &self);
    snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname, name);
    return fopen(path, mode);
}

static void load_cards(FILE* file) {
    for (card_count = 0; card_count < most_cards; ++card_count) {
        nvmlDevice_t card = &cards[card_count];
        const char* layout = "%95s %lf %lf %127s %255s";
        if (fscanf(file, layout, card->uuid, &card->watts, &card->counter_watts, card->lacks, card->slices) != 5) break;
    }
}

static void load_trace(FILE* file) {
    char line[128];
    for (row_count = 0; row_count < most_rows && fgets(line, sizeof line, file);) {
        struct Row* row = &trace[row_count];
        row_count += sscanf(line, "%lf,%u,%u,%llu,%u", &row->seconds, &row->instant_milliwatts,
                            &row->average_milliwatts, &row->millijoules, &row->sampled_milliwatts) >= 4;
    }
    FILE* kept = open_beside("origin", "a+");
    if (fscanf(kept, "%lf", &origin) != 1) fprintf(kept, "%f\n", origin = now());
    fclose(kept);
    origin_date = seconds_of(CLOCK_REALTIME) - now() + origin;
}

static struct Row reading(nvmlDevice_t card) {
    const double seconds = now() - origin;
    if (row_count == 0) {
        const unsigned milliwatts = card->watts * 1000;
        return (struct Row){seconds, milliwatts, milliwatts, card->counter_watts * 1000 * seconds, 0};
    }
    unsigned at = 0;
    while (at + 1 < row_count && trace[at + 1].seconds <= seconds) ++at;
    return trace[at];
}

static nvmlReturn_t check(nvmlDevice_t device, const void* result) {
    if (users == 0) return NVML_ERROR_UNINITIALIZED;
    return device && result ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

// A slice has no readings of its own but memory.
static nvmlReturn_t check_reading(nvmlDevice_t device, const void* result, const char* kind) {
    const nvmlReturn_t status = check(device, result);
    if (status != NVML_SUCCESS) return status;
    if (device->board) return strcmp(kind, "memory") == 0 ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    return strstr(device->lacks, kind) ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

static nvmlReturn_t give_text(const char* text, char* buffer, unsigned length) {
    if (users == 0) return NVML_ERROR_UNINITIALIZED;
    if (strlen(text) >= length) return NVML_ERROR_INSUFFICIENT_SIZE;
    strcpy(buffer, text);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void) {
    FILE* file = open_beside("gpus", "r");
    if (!file) return NVML_ERROR_DRIVER_NOT_LOADED;
    load_cards(file);
    fclose(file);
    if ((file = open_beside("trace.csv", "r"))) {
        load_trace(file);
        fclose(file);
    }
    ++users;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    if (users == 0) return NVML_ERROR_UNINITIALIZED;
    --users;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
    return give_text("580.65.06", version, length);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
    *version = 13000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
    const nvmlReturn_t status = check(cards, count);
    if (status == NVML_SUCCESS) *count = card_count;
    return status;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
    const nvmlReturn_t status = check(index < card_count ? cards : NULL, device);
    if (status == NVML_SUCCESS) *device = &cards[index];
    return status;
}

// Only a whole UUID is found: prefixes are CUDA's, not NVML's.
nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
    if (users == 0) return NVML_ERROR_UNINITIALIZED;
    for (unsigned index = 0; index < card_count; ++index) {
        if (strcmp(cards[index].uuid, uuid) == 0) {
            *device = &cards[index];
            return NVML_SUCCESS;
        }
        if (strlen(uuid) == strlen(cards[index].uuid) && strstr(cards[index].slices, uuid)) {
            *device = &slices[index];
            slices[index].board = &cards[index];
            strcpy(slices[index].uuid, uuid);
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t slice, nvmlDevice_t* device) {
    const nvmlReturn_t status = check(slice ? slice->board : NULL, device);
    if (status == NVML_SUCCESS) *device = slice->board;
    return status;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
    const nvmlReturn_t status = check(device, uuid);
    return status == NVML_SUCCESS ? give_text(device->uuid, uuid, length) : status;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
    const nvmlReturn_t status = check(device, name);
    return status == NVML_SUCCESS ? give_text("NVIDIA H200", name, length) : status;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
    const nvmlReturn_t status = check_reading(device, power, "average");
    if (status == NVML_SUCCESS) *power = reading(device).average_milliwatts;
    return status;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* energy) {
    const nvmlReturn_t status = check_reading(device, energy, "energy");
    if (status != NVML_SUCCESS) return status;
    *energy = reading(device).millijoules;
    FILE* tally = open_beside("counter-reads", "a");
    fputc('.', tally);
    fclose(tally);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values) {
    const nvmlReturn_t status = check(device, values);
    if (status != NVML_SUCCESS) return status;
    for (nvmlFieldValue_t* field = values; field < values + count; ++field) {
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        field->value.ullVal = 0xdeadbeefdeadbeef; // undefined, unless the field's own status is good
        field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        if (field->fieldId == NVML_FI_DEV_POWER_INSTANT) field->nvmlReturn = check_reading(device, field, "instant");
        if (field->nvmlReturn == NVML_SUCCESS) field->value.uiVal = reading(device).instant_milliwatts;
    }
    return NVML_SUCCESS;
}

// Only a replayed card has them. It takes one for each row of its trace, and keeps the last 119, as an H100 does.
nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t type, unsigned long long last_seen,
                                  nvmlValueType_t* value_type, unsigned* count, nvmlSample_t* samples) {
    const nvmlReturn_t status = check_reading(device, samples, "samples");
    if (status != NVML_SUCCESS) return status;
    if (type != NVML_TOTAL_POWER_SAMPLES || row_count == 0 || trace[0].sampled_milliwatts == 0)
        return NVML_ERROR_NOT_SUPPORTED;
    const double seconds = now() - origin;
    unsigned end = 0;
    while (end < row_count && trace[end].seconds <= seconds) ++end;
    const unsigned room = *count;
    *count = 0;
    *value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
    for (unsigned at = end > 119 ? end - 119 : 0; at < end && *count < room; ++at) {
        const unsigned long long date = (origin_date + trace[at].seconds) * 1e6;
        if (date <= last_seen) continue;
        samples[*count].timeStamp = date;
        samples[*count].sampleValue.ullVal = 0xdeadbeefdeadbeef;
        samples[(*count)++].sampleValue.uiVal = trace[at].sampled_milliwatts;
    }
    return *count > 0 ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
    const nvmlReturn_t status = check_reading(device, memory, "memory");
    if (status == NVML_SUCCESS) *memory = (nvmlMemory_t){.total = 80ULL << 30, .free = 74ULL << 30, .used = 6ULL << 30};
    return status;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
    const nvmlReturn_t status = check_reading(device, utilization, "utilization");
    if (status == NVML_SUCCESS) *utilization = (nvmlUtilization_t){.gpu = 75, .memory = 20};
    return status;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
    const nvmlReturn_t status = check_reading(device, clock, "clock");
    if (status == NVML_SUCCESS) *clock = type == NVML_CLOCK_MEM ? 3201 : type == NVML_CLOCK_SM ? 1980 : 1755;
    return status;
}
