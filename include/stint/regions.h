/* Regions for C, C++ and Fortran: the time and energy of the parts of a program.
 *
 *     stint_region_begin("solve");          { stint::Region region("solve");
 *     ...                                     ...
 *     stint_region_end("solve");            }
 *
 * There is nothing to link. Calls are recorded under `stint monitor` and in stint's jobs, and do nothing elsewhere.
 * Each thread pairs its own. An end also ends the regions within it that were left open, as by longjmp, and one
 * with no begin is ignored. For Fortran, compile this file as C, and see regions.f90.
 *
 * Everything is defined weak, so that all the files of a program share one copy. Calls go straight into a mapped
 * file, where a kill cannot lose them.
 */
#ifndef STINT_REGIONS_H
#define STINT_REGIONS_H

#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

void stint_region_begin(const char* name);
void stint_region_end(const char* name);
/* For names that have no zero at their end. */
void stint_region_begin_n(const char* name, size_t length);
void stint_region_end_n(const char* name, size_t length);

#ifdef __cplusplus
}

namespace stint {

/* A region that lasts for as long as this object. The name must last that long too. */
class Region {
public:
    explicit Region(const char* name) : name_(name), length_(strlen(name)) { stint_region_begin_n(name, length_); }
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;
    ~Region() { stint_region_end_n(name_, length_); }

private:
    const char* name_;
    size_t length_;
};

} // namespace stint
#endif

/* The rest is not for users. */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A strict -std=c99 hides these, and it is too late here to ask for them. */
#if defined(__STRICT_ANSI__) && !defined(MADV_DONTNEED)
int clock_gettime(int, struct timespec*);
int posix_fallocate(int, off_t, off_t);
int madvise(void*, size_t, int);
#endif

#define STINT_WEAK __attribute__((weak))

enum {
    stint_monotonic_clock = 1,
    stint_drop_pages = 4,
    stint_deepest = 256,
    stint_known_names = 4096,
    stint_look_period = 1000000, /* nanoseconds; a run takes longer than this to begin */
    stint_batch = 64,            /* calls that a thread takes at once, so that threads seldom meet */
    stint_first_chunk = 8192,    /* calls; this makes a whole number of pages, even of 64 KiB */
    stint_largest_chunk = 1 << 20
};

struct stint_call {
    int64_t region, entered, left;
};

struct stint_process {
    int mode; /* 0 until the first call; then 1 if it records, and 2 if not */
    char lock;
    char follows_forks;
    unsigned run; /* counts the changes of `folder` */
    char folder[4096];
    char stem[4096];
    size_t limit, calls;
    struct stint_call *chunk, *next, *end;
    int64_t names[stint_known_names];
};

struct stint_thread {
    unsigned run; /* that `next` is of */
    int64_t next_look;
    struct stint_call *next, *end;
    size_t depth;
    struct stint_call* open[stint_deepest]; /* deeper calls are counted in `depth`, and not recorded */
};

extern struct stint_process stint_process_v2;
extern __thread struct stint_thread stint_thread_v2;
STINT_WEAK struct stint_process stint_process_v2;
STINT_WEAK __thread struct stint_thread stint_thread_v2;

static inline int64_t stint_now(void) {
    struct timespec now;
    clock_gettime(stint_monotonic_clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline int64_t stint_region_id(const char* name, size_t length) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t at = 0; at < length; ++at) hash = (hash ^ (unsigned char)name[at]) * UINT64_C(0x100000001B3);
    return (int64_t)(hash & INT64_MAX);
}

static inline int stint_open(const char* ending, int flags) {
    char path[sizeof stint_process_v2.stem + 8];
    snprintf(path, sizeof path, "%s%.7s", stint_process_v2.stem, ending);
    return open(path, flags | O_CREAT, 0666);
}

/* An empty name says that later calls are missing. */
static inline int stint_write_name(const char* name, size_t length) {
    const int file = stint_open(".names", O_WRONLY | O_APPEND);
    const int written = file >= 0 && write(file, name, length) == (ssize_t)length && write(file, "", 1) == 1;
    if (file >= 0) close(file);
    return written;
}

static inline void stint_stop(void) {
    stint_write_name("", 0);
    __atomic_store_n(&stint_process_v2.mode, 2, __ATOMIC_RELEASE);
}

/* A child gets files of its own, and leaves the calls that were open to its parent. */
static inline void stint_after_fork(void) {
    memset(&stint_process_v2, 0, sizeof stint_process_v2);
    memset(&stint_thread_v2, 0, sizeof stint_thread_v2);
    stint_process_v2.follows_forks = 1;
}

static inline int stint_start(void) {
    static const char* const ranks[] = {"STINT_REGION_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "SLURM_PROCID"};
    struct stint_process* process = &stint_process_v2;
    const char* folder = process->folder;
    const char* limit = getenv("STINT_REGION_CALLS");
    const char* rank = NULL;
    struct utsname system;
    if (*folder == '\0' || uname(&system) != 0) return 0;
    for (size_t at = 0; rank == NULL && at < sizeof ranks / sizeof *ranks; ++at) rank = getenv(ranks[at]);
    if (limit != NULL && (*limit == '\0' || limit[strspn(limit, "0123456789")] != '\0')) limit = NULL;
    process->limit = limit ? strtoul(limit, NULL, 10) : getenv("STINT_MONITOR") ? 50000000 : 200000;
    mkdir(folder, 0777);
    return snprintf(process->stem, sizeof process->stem, "%s/%lu.%ld.%lld.%.*s", folder,
                    rank ? strtoul(rank, NULL, 10) : 0, (long)getpid(), (long long)stint_now(),
                    (int)strcspn(system.nodename, "."), system.nodename) < (int)sizeof process->stem;
}

static inline int stint_grow(void) {
    struct stint_process* process = &stint_process_v2;
    const off_t offset = (off_t)(process->calls * sizeof *process->chunk);
    size_t calls = process->calls;
    void* mapped = MAP_FAILED;
    if (calls < stint_first_chunk) calls = stint_first_chunk;
    if (calls > stint_largest_chunk) calls = stint_largest_chunk;
    if (calls > process->limit - process->calls) calls = process->limit - process->calls;
    const size_t size = calls * sizeof *process->chunk;
    const int file = stint_open(".calls", O_RDWR);
    /* Without the space set aside, a full disk would end the program with SIGBUS. */
    if (file >= 0 && size > 0 && posix_fallocate(file, offset, (off_t)size) == 0)
        mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    if (file >= 0) close(file);
    if (mapped == MAP_FAILED) return 0;
    /* The full chunk stays mapped for its open calls, but no longer counts as the program's memory. */
    if (process->chunk)
        madvise(process->chunk, (size_t)((char*)process->end - (char*)process->chunk), stint_drop_pages);
    process->next = process->chunk = (struct stint_call*)mapped;
    process->end = process->chunk + calls;
    process->calls += calls;
    return 1;
}

/* The place of a name among the known ones: its own, a free one, or one to take over if its neighbours are full. */
static inline int64_t* stint_name_place(int64_t region) {
    int64_t* place = NULL;
    for (int64_t step = 0; step < 8; ++step) {
        place = &stint_process_v2.names[(region % stint_known_names + step) % stint_known_names];
        const int64_t known = __atomic_load_n(place, __ATOMIC_RELAXED);
        if (known == region || known == 0) break;
    }
    return place;
}

/* Python's @perun names another folder for each run. The last one's chunk stays mapped, for the calls that are open. */
static inline void stint_follow_folder(void) {
    struct stint_process* process = &stint_process_v2;
    const char* folder = getenv("STINT_REGIONS");
    if (folder == NULL || strlen(folder) >= sizeof process->folder) folder = "";
    if (!__atomic_test_and_set(&process->follows_forks, __ATOMIC_RELAXED)) pthread_atfork(NULL, NULL, stint_after_fork);
    while (__atomic_test_and_set(&process->lock, __ATOMIC_ACQUIRE)) sched_yield();
    if (strcmp(folder, process->folder) != 0) {
        memcpy(process->folder, folder, strlen(folder) + 1);
        for (size_t at = 0; at < stint_known_names; ++at) __atomic_store_n(&process->names[at], 0, __ATOMIC_RELAXED);
        process->chunk = process->next = process->end = NULL;
        process->calls = 0;
        __atomic_add_fetch(&process->run, 1, __ATOMIC_RELAXED);
        __atomic_store_n(&process->mode, 0, __ATOMIC_RELEASE);
    }
    __atomic_clear(&process->lock, __ATOMIC_RELEASE);
}

/* All that a call may need and seldom does: the files, its name in them, and room. */
static inline int stint_prepare(const char* name, size_t length, int64_t region) {
    struct stint_process* process = &stint_process_v2;
    struct stint_thread* thread = &stint_thread_v2;
    const int saved_errno = errno;
    while (__atomic_test_and_set(&process->lock, __ATOMIC_ACQUIRE)) sched_yield();
    if (process->mode == 0) __atomic_store_n(&process->mode, stint_start() ? 1 : 2, __ATOMIC_RELEASE);
    int64_t* known = stint_name_place(region);
    if (process->mode == 1 && *known != region) {
        if (stint_write_name(name, length)) __atomic_store_n(known, region, __ATOMIC_RELAXED);
        else stint_stop();
    }
    if (thread->run != process->run) thread->next = thread->end = NULL;
    thread->run = process->run;
    if (process->mode == 1 && thread->next == thread->end) {
        if (process->next == process->end && !stint_grow()) stint_stop();

        thread->next = process->next;
        thread->end = process->next =
            process->end - process->next > stint_batch ? process->next + stint_batch : process->end;
    }
    const int is_ready = process->mode == 1;
    __atomic_clear(&process->lock, __ATOMIC_RELEASE);
    errno = saved_errno;
    return is_ready;
}

STINT_WEAK void stint_region_begin_n(const char* name, size_t length) {
    struct stint_thread* thread = &stint_thread_v2;
    if (length == 0) return;
    const int64_t now = stint_now();
    if (now >= thread->next_look) {
        thread->next_look = now + stint_look_period;
        stint_follow_folder();
    }
    const int is_off = __atomic_load_n(&stint_process_v2.mode, __ATOMIC_RELAXED) == 2;
    if (is_off && thread->depth == 0) return;
    const int64_t region = stint_region_id(name, length);
    const int is_ready = thread->next != thread->end &&
                         __atomic_load_n(stint_name_place(region), __ATOMIC_RELAXED) == region &&
                         __atomic_load_n(&stint_process_v2.run, __ATOMIC_RELAXED) == thread->run;
    struct stint_call* call = NULL;
    if (!is_off && thread->depth < stint_deepest && (is_ready || stint_prepare(name, length, region))) {
        call = thread->next++;
        call->region = region;
        call->entered = is_ready ? now : stint_now();
    }
    if (thread->depth < stint_deepest) thread->open[thread->depth] = call;
    ++thread->depth;
}

STINT_WEAK void stint_region_end_n(const char* name, size_t length) {
    struct stint_thread* thread = &stint_thread_v2;
    size_t depth = thread->depth;
    if (length == 0 || depth == 0) return;
    if (depth > stint_deepest || thread->open[depth - 1] == NULL) {
        --thread->depth;
        return;
    }
    const int64_t now = stint_now();
    const int64_t region = stint_region_id(name, length);
    while (depth > 0 && (thread->open[depth - 1] == NULL || thread->open[depth - 1]->region != region)) --depth;
    for (; depth > 0 && thread->depth >= depth; --thread->depth) {
        if (thread->open[thread->depth - 1]) thread->open[thread->depth - 1]->left = now;
    }
}

STINT_WEAK void stint_region_begin(const char* name) { stint_region_begin_n(name, strlen(name)); }
STINT_WEAK void stint_region_end(const char* name) { stint_region_end_n(name, strlen(name)); }

#undef STINT_WEAK

#ifdef __cplusplus
}
#endif
#endif
