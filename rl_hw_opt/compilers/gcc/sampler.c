/* Linked into a program that is timed by the clock. It notes where the program is every 100
   microseconds, and at exit appends those places to the file that RL_HW_OPT_SAMPLES names. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

enum { CAPACITY = 1 << 22 };
static int64_t samples[CAPACITY];
static volatile size_t count;
static timer_t timer;

/* Places are relative to this function, since the program may be loaded anywhere. */
static void rl_hw_opt_sample(int number, siginfo_t *info, void *context) {
#ifdef __aarch64__
  int64_t place = ((ucontext_t *)context)->uc_mcontext.pc;
#else
  int64_t place = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#endif
  if (count < CAPACITY) samples[count++] = place - (int64_t)rl_hw_opt_sample;
}

__attribute__((constructor)) static void rl_hw_opt_start(void) {
  struct sigaction action = {.sa_sigaction = rl_hw_opt_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
  struct itimerspec period = {{0, 100000}, {0, 100000}};
  sigaction(SIGPROF, &action, NULL);
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &period, NULL);
}

__attribute__((destructor)) static void rl_hw_opt_stop(void) {
  timer_delete(timer);
  const char *path = getenv("RL_HW_OPT_SAMPLES");
  FILE *file = path ? fopen(path, "ab") : NULL;
  if (!file) return;
  fwrite(samples, sizeof *samples, count, file);
  fclose(file);
}
