/* Programs that use memory without a thought for whoever measures it. The first argument names
 * the kind, and the second is a size in MiB. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 3, PAGE = 4096 };
static size_t size;
static char *option = "0";

static void rest(long milliseconds) { usleep(milliseconds * 1000); }

static void touch(volatile char *block) {
    for (size_t at = 0; at < size; at += PAGE) block[at] = 1;
}

static char *filled(int sharing) {
    char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    touch(block);
    return block;
}

/* Workers touch the parent's block, and all then hold still for `option` milliseconds. */
static void touch_in_workers(int sharing, long delay) {
    char *block = filled(sharing), byte = 0;
    int done[2], leave[2];
    if (pipe(done) || pipe(leave)) exit(1);
    for (int worker = 0; worker < WORKERS; worker++) {
        if (fork() != 0) continue;
        close(leave[1]);
        rest(delay);
        /* Shared pages are mapped a few at a time, so that it goes on through many passes. */
        for (size_t at = 0; sharing == MAP_SHARED && at < size; at += PAGE) {
            block[at] = 2;
            if (at % (size / 256) == 0) rest(2);
        }
        touch(block);
        _exit(write(done[1], &byte, 1) != 1 || read(leave[0], &byte, 1) != 0);
    }
    for (int worker = 0; worker < WORKERS; worker++)
        if (read(done[0], &byte, 1) != 1) exit(1);
    rest(atol(option));
    close(leave[1]);
    while (wait(NULL) > 0) {}
}

static void copy_late(void) { touch_in_workers(MAP_PRIVATE, 500); }

/* Just after a sample of one a second, so that even a busy machine is done before the next. */
static void copy_unseen(void) { touch_in_workers(MAP_PRIVATE, 1100); }

static void map_shared(void) { touch_in_workers(MAP_SHARED, 0); }

/* Starts `true` over and over, in the way that `option` names. */
static void start_helpers(void) {
    char *arguments[] = {"/bin/true", NULL};
    filled(MAP_PRIVATE);
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        pid_t child;
        if (strcmp(option, "posix_spawn") == 0) {
            posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ);
        } else if (strcmp(option, "fork") == 0 ? fork() == 0 : vfork() == 0) {
            if (strcmp(option, "vfork") == 0) rest(250);
            _exit(execv(arguments[0], arguments));
        }
        wait(NULL);
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 700);
}

static void *fill_late(void *unused) {
    rest(200);
    filled(MAP_PRIVATE);
    rest(atol(option));
    return unused;
}

static void lose_main_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, fill_late, NULL);
    pthread_exit(NULL);
}

static void spike(void) {
    rest(atol(option));
    munmap(filled(MAP_PRIVATE), size);
    rest(atol(option));
}

static void ignore(int signal) {}

/* Workers that copy the parent's block on their way out, once they are told to stop. */
static void serve(void) {
    char *block = filled(MAP_PRIVATE);
    atomic_int *copied = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigset_t term, none;
    sigemptyset(&none);
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    signal(SIGTERM, ignore);
    pid_t workers[WORKERS];
    for (int worker = 0; worker < WORKERS; worker++) {
        if ((workers[worker] = fork()) != 0) continue;
        sigsuspend(&none);
        touch(block);
        for (++*copied; *copied < WORKERS;) usleep(100);
        _exit(0);
    }
    mkdir("serving", 0700);
    sigsuspend(&none);
    for (int worker = 0; worker < WORKERS; worker++) kill(workers[worker], SIGTERM);
    while (wait(NULL) > 0) {}
}

/* After a rest, one child copies the block and is gone at once, with no zombie and no account. */
static void discard(void) {
    char *block = filled(MAP_PRIVATE);
    sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, NULL);
    rest(atol(option));
    if (fork() == 0) {
        touch(block);
        _exit(0);
    }
    wait(NULL);
    rest(150);
}

/* The same under a parent that never rests: it writes its own pages all the time. */
static void discard_busily(void) {
    char *block = filled(MAP_PRIVATE);
    sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, NULL);
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long elapsed = 0, forks = 0; elapsed < atol(option) + 150;) {
        touch(block);
        if (elapsed > atol(option) && forks++ == 0) {
            if (fork() == 0) {
                touch(block);
                _exit(0);
            }
            wait(NULL);
        }
        clock_gettime(CLOCK_MONOTONIC, &now);
        elapsed = (now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000;
    }
}

static void *fill_in_thread(void *unused) { return munmap(filled(MAP_PRIVATE), size), unused; }

/* Just after a sample, a child fills a block of its own and lets it go in the way that `option` names. */
static void release(void) {
    filled(MAP_PRIVATE);
    rest(330);
    if (fork() != 0) return (void)wait(NULL);
    pthread_t thread;
    char *block;
#define WAY(name) if (strcmp(option, name) == 0)
    WAY("brk") touch(sbrk(size)), sbrk(-size);
    WAY("madvise") madvise(filled(MAP_PRIVATE), size, MADV_DONTNEED);
    WAY("mremap") mremap(filled(MAP_PRIVATE), size, PAGE, 0);
    WAY("mmap") mmap(filled(MAP_PRIVATE), size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    WAY("exec") filled(MAP_PRIVATE), execl("/bin/true", "true", NULL);
    WAY("kill") filled(MAP_PRIVATE), raise(SIGKILL);
    WAY("thread") pthread_create(&thread, NULL, fill_in_thread, NULL), pthread_join(thread, NULL);
    WAY("pieces") {
        block = filled(MAP_PRIVATE);
        for (size_t at = 0; at < size; at += 8 * PAGE) munmap(block + at, 8 * PAGE);
    }
    WAY("shmdt") {
        int segment = shmget(IPC_PRIVATE, size, 0600);
        block = shmat(segment, NULL, 0);
        shmctl(segment, IPC_RMID, NULL);
        touch(block), shmdt(block);
    }
    _exit(0);
}

/* One large write must arrive whole, while its reader's memory comes and goes. */
static void write_whole(void) {
    int ends[2], status;
    char *block = filled(MAP_PRIVATE);
    if (pipe(ends)) exit(1);
    if (fork() == 0) _exit(write(ends[1], block, size) != (ssize_t)size);
    close(ends[1]);
    rest(330);
    touch(block);
    munmap(filled(MAP_PRIVATE), size);
    while (read(ends[0], block, size) > 0) {}
    exit(wait(&status) < 0 || status != 0);
}

static void hold(void) {
    filled(MAP_PRIVATE);
    rest(atol(option));
}

static void write_memfd(void) {
    static char page[PAGE];
    int file = memfd_create("data", 0);
    for (size_t at = 0; at < size; at += PAGE)
        if (write(file, page, PAGE) != PAGE) exit(1);
    rest(atol(option));
}

static void free_lazily(void) {
    madvise(filled(MAP_PRIVATE), size, MADV_FREE);
    rest(atol(option));
}

/* Each page that is read needs a page table of its own. */
static void read_sparsely(void) {
    size_t span = size * (PAGE / 8);
    volatile char *block = mmap(NULL, span, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)block, span, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < span; at += PAGE * (PAGE / 8)) (void)block[at];
    rest(atol(option));
}

int main(int argc, char **argv) {
    const struct { const char *name; void (*run)(void); } kinds[] = {
        {"copy-late", copy_late}, {"map-shared", map_shared}, {"helpers", start_helpers},
        {"lose-main-thread", lose_main_thread}, {"spike", spike}, {"serve", serve},
        {"copy-unseen", copy_unseen}, {"discard", discard}, {"memfd", write_memfd},
        {"lazy-free", free_lazily}, {"sparse", read_sparsely}, {"hold", hold},
        {"discard-busily", discard_busily}, {"release", release}, {"write-whole", write_whole},
    };
    if (argc < 3) return 2;
    size = (size_t)atol(argv[2]) << 20;
    if (argc > 3) option = argv[3];
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run();
            return 0;
        }
    }
    return 2;
}
