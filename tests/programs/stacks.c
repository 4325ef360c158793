/* Programs whose stacks are hard to name. Built with -DPLUGIN=name, it is a library of that one function.

   stacks plugins   runs one.so and then, for three times as long and at the same address, two.so
   stacks stay      runs one.so for ever
   stacks handler   works in a signal handler, on a stack of its own
   stacks deep      works below a large frame and a deep recursion
   stacks pool      works beside three threads that wait for work
   stacks faults N  touches 4096 pages on CPU N */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noipa))
#define BURN(ms) for (long end = now() + ms; now() < end;) for (volatile int i = 0; i < 300000; i++)

static inline long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

#ifdef PLUGIN
void PLUGIN(long ms) { BURN(ms); }
#else
static volatile int sink;

APART void run_plugin(const char *file, const char *name, long ms) {
    void *library = dlopen(file, RTLD_NOW);
    close(creat("ready", 0644));
    ((void (*)(long))dlsym(library, name))(ms);
    dlclose(library);
}

APART void handle(int signal) { BURN(300); }
APART void interrupted(void) { raise(SIGUSR1), sink++; }
APART void bottom(void) { BURN(300); }
APART void pong(int depth);
APART void ping(int depth) { depth ? pong(depth - 1) : (bottom(), (void)usleep(500000)), sink++; }
APART void pong(int depth) { ping(depth), sink++; }
APART void large_frame(void) { volatile char room[100000]; room[0] = 1, ping(40), sink += room[0]; }
APART void *wait_for_work(void *pipe) { return (void *)read(*(int *)pipe, (char[1]){0}, 1); }
APART void touch(char *pages) { for (long page = 0; page < 4096; page++) pages[page * 4096] = 1; }

int main(int count, char **words) {
    if (!strcmp(words[1], "plugins")) run_plugin("./one.so", "one", 200), run_plugin("./two.so", "two", 600);
    if (!strcmp(words[1], "stay")) run_plugin("./one.so", "one", 600000);
    if (!strcmp(words[1], "handler")) {
        sigaltstack(&(stack_t){malloc(1 << 16), 0, 1 << 16}, 0);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
        interrupted();
    }
    if (!strcmp(words[1], "deep")) large_frame();
    if (!strcmp(words[1], "pool")) {
        pthread_t thread;
        int ends[2];
        if (pipe(ends)) return 1;
        for (int i = 0; i < 3; i++) pthread_create(&thread, 0, wait_for_work, ends);
        bottom(), bottom(), usleep(100000);
    }
    if (!strcmp(words[1], "faults")) {
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(atoi(words[2]), &cpus);
        char *pages = mmap(0, 4096 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (sched_setaffinity(0, sizeof cpus, &cpus) || madvise(pages, 4096 * 4096, MADV_NOHUGEPAGE)) return 1;
        touch(pages);
    }
    /* The frames below the copied part of a stack are read from the living process. */
    usleep(50000);
}
#endif
