// Runs kernels on the host, with a coroutine for each work-item of a group. A `main` that launches them is appended.
// Inputs come from the file `input`, one after another, and outputs go to stdout.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef unsigned u32;
typedef void Kernel(u32 *out, const u32 *in, u32 n, u32 a);

u32 host_local_id[3], host_group_id[3], host_group_size[3], host_groups[3];
// The work-item's number in the grid. A source that needs no more may define this itself and do without the prelude.
__attribute__((weak)) u32 host_gid;

static struct Item { ucontext_t context; int ended; char stack[1 << 16]; } items[1024], *current;
static struct { Kernel *kernel; u32 *out, *in, n, a; } call;
static ucontext_t scheduler;

void host_barrier(void) { swapcontext(&current->context, &scheduler); }

static void run_item(void) {
  call.kernel(call.out, call.in, call.n, call.a);
  current->ended = 1;
}

static void coordinates(u32 *ids, u32 number, const u32 *size) {
  for (int axis = 0; axis < 3; number /= size[axis++]) ids[axis] = number % size[axis];
}

static void run_group(u32 group, u32 count) {
  coordinates(host_group_id, group, host_groups);
  for (current = items; current < items + count; current++) {
    getcontext(&current->context);
    current->context.uc_stack = (stack_t){.ss_sp = current->stack, .ss_size = sizeof current->stack};
    current->context.uc_link = &scheduler;
    current->ended = 0;
    makecontext(&current->context, run_item, 0);
  }
  for (u32 left = count; left;)
    for (current = items; current < items + count; current++) {
      if (current->ended) continue;
      coordinates(host_local_id, current - items, host_group_size);
      host_gid = group * count + (current - items);
      swapcontext(&scheduler, &current->context);
      left -= current->ended;
    }
}

static void host_launch(Kernel *kernel, const u32 *size, const u32 *groups, u32 words, u32 n, u32 a) {
  static FILE *input;
  if (!input) input = fopen("input", "rb");
  call.kernel = kernel, call.out = calloc(words, 4), call.in = calloc(words, 4), call.n = n, call.a = a;
  if (fread(call.in, 4, words, input) != words) abort();
  memcpy(host_group_size, size, sizeof host_group_size);
  memcpy(host_groups, groups, sizeof host_groups);
  for (u32 group = 0; group < groups[0] * groups[1] * groups[2]; group++) run_group(group, size[0] * size[1] * size[2]);
  fwrite(call.out, 4, words, stdout);
}

