// libamd_smi.so for machines without a GPU, with the layouts of AMD's Python bindings for ROCm 6.3 (LIBRARY_VERSION
// 24) or 7.0 (26). hardware.py writes the file beside it that describes the cards. Each has a socket of its own.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum Status { success = 0, invalid = 1, not_initialised = 32, driver_not_loaded = 34 };
enum { init_gpus = 2, vram = 0, uuid_size = 38, most_cards = 8, not_available = 0xFFFF };

#if LIBRARY_VERSION < 25
struct Version {
    uint32_t year, major, minor, release;
    const char* build;
};
struct Power {
    uint32_t current, average, gfx_voltage, soc_voltage, mem_voltage, limit, reserved[11];
};
static const struct Version version = {LIBRARY_VERSION, 7, 1, 0, "24.7.1.0"};
#else
struct Version {
    uint32_t major, minor, release;
    const char* build;
};
struct Power {
    uint64_t socket;
    uint32_t current, average;
    uint64_t gfx_voltage, soc_voltage, mem_voltage;
    uint32_t limit;
    uint64_t reserved[18];
};
static const struct Version version = {LIBRARY_VERSION, 0, 2, "26.0.2"};
#endif

struct Activity {
    uint32_t gfx, umc, mm, reserved[13];
};

struct Card {
    char uuid[uuid_size];
    uint32_t current, average;
};

static struct Card cards[most_cards];
static uint32_t card_count;
static int is_ready;

enum Status amdsmi_init(uint64_t flags) {
    Dl_info self;
    char path[PATH_MAX];
    dladdr(cards, &self);
    snprintf(path, sizeof path, "%.*s/gpus", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
    FILE* file = fopen(path, "r");
    if (!file) return driver_not_loaded;
    for (card_count = 0; (flags & init_gpus) && card_count < most_cards; ++card_count) {
        struct Card* card = &cards[card_count];
        if (fscanf(file, "%37s %u %u", card->uuid, &card->current, &card->average) != 3) break;
    }
    fclose(file);
    is_ready = 1;
    return success;
}

enum Status amdsmi_shut_down(void) {
    is_ready = 0;
    return success;
}

enum Status amdsmi_get_lib_version(struct Version* result) {
    *result = version;
    return success;
}

// Without `handles` it gives the count; with them, at most `count` handles.
static enum Status give_handles(struct Card* first, uint32_t known, uint32_t* count, struct Card** handles) {
    if (!is_ready) return not_initialised;
    if (!handles || *count > known) *count = known;
    for (uint32_t index = 0; handles && index < *count; ++index) handles[index] = first + index;
    return success;
}

enum Status amdsmi_get_socket_handles(uint32_t* count, struct Card** sockets) {
    return give_handles(cards, card_count, count, sockets);
}

enum Status amdsmi_get_processor_handles(struct Card* socket, uint32_t* count, struct Card** processors) {
    return give_handles(socket, 1, count, processors);
}

enum Status amdsmi_get_gpu_device_uuid(struct Card* card, uint32_t* length, char* uuid) {
    if (!is_ready) return not_initialised;
    if (*length < uuid_size) return invalid;
    strcpy(uuid, card->uuid);
    return success;
}

enum Status amdsmi_get_power_info(struct Card* card, struct Power* power) {
    if (!is_ready) return not_initialised;
    *power = (struct Power){.current = card->current, .average = card->average, .gfx_voltage = 806, .limit = 750};
#if LIBRARY_VERSION >= 25
    power->socket = card->current == not_available ? card->average : card->current;
#endif
    return success;
}

enum Status amdsmi_get_gpu_memory_usage(struct Card* card, uint32_t type, uint64_t* used) {
    if (!is_ready) return not_initialised;
    *used = type == vram ? 6ULL << 30 : 1 << 20;
    return card ? success : invalid;
}

enum Status amdsmi_get_gpu_activity(struct Card* card, struct Activity* activity) {
    if (!is_ready) return not_initialised;
    *activity = (struct Activity){.gfx = 75, .umc = 20, .mm = not_available};
    return card ? success : invalid;
}
