/* Two threads with 400 ms of work between them. The argument says what limits their speed-up. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORK(name) __attribute__((noinline, noipa)) void name(long milliseconds) { \
    for (long end = used() + milliseconds * 1000000; used() < end;) for (volatile int step = 0; step < 30000; step++) {} }

static const char *limit;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int queue[2];

static long used(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

WORK(share) WORK(set_up) WORK(guarded) WORK(produce) WORK(consume)

static int is(const char *name) { return !strcmp(limit, name); }

static void *thread(void *is_second) {
    char item;
    if (is("none")) share(200);
    if (is("imbalance")) share(is_second ? 300 : 100);
    if (is("serial")) share(100);
    for (int round = 0; round < 10; round++) {
        if (is("lock")) share(5), pthread_mutex_lock(&lock), guarded(15), pthread_mutex_unlock(&lock);
        if (is("stage") && !is_second) produce(32), item = write(queue[1], &item, 1);
        if (is("stage") && is_second && read(queue[0], &item, 1)) consume(8);
    }
    return 0;
}

int main(int count, char **words) {
    pthread_t threads[2];
    limit = words[1];
    if (pipe(queue)) return 1;
    if (is("waiting")) {
        /* Its child is a zombie meanwhile. */
        if (!fork()) _exit(0);
        set_up(20), usleep(300000), wait(0);
    }
    if (is("serial")) set_up(200);
    for (long index = 0; index < 2; index++) pthread_create(&threads[index], 0, thread, (void *)index);
    for (int index = 0; index < 2; index++) pthread_join(threads[index], 0);
}
