/* Runs a sawtooth of 8 MiB for 12 s. With an argument it also leaks, each second, 2 MiB of heap,
   20 descriptors and 2 threads. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20, LEAK = 2 * MIB / 10 };

static void *idle(void *unused) {
    pause();
    return unused;
}

int main(int count, char **arguments) {
    char *teeth = mmap(0, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int tick = 0; tick < 120; tick++) {
        if (tick % 8 == 0) madvise(teeth, 8 * MIB, MADV_DONTNEED);
        if (tick % 8 >= 4) memset(teeth, 1, (tick % 8 + 1) * MIB);
        if (count > 1 && arguments[1]) {
            pthread_t thread;
            memset(sbrk(LEAK), 1, LEAK);
            if (dup(1) < 0 || dup(1) < 0) return 1;
            if (tick % 5 == 0) pthread_create(&thread, 0, idle, 0);
        }
        due.tv_sec += (due.tv_nsec + 100000000) / 1000000000;
        due.tv_nsec = (due.tv_nsec + 100000000) % 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, 0);
    }
}
