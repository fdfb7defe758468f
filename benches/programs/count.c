// A plugin for qemu 7 that writes to standard error how many instructions the program ran.
// Debian has no header for plugins, so this declares what it uses of version 1 of the interface.
#include <stdint.h>
#include <stdio.h>

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*translated)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, uint64_t *counter, uint64_t amount);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*ended)(uint64_t, void *), void *counter);
size_t qemu_plugin_tb_n_insns(void *block);

int qemu_plugin_version = 1;
static uint64_t total;

static void translated(uint64_t plugin, void *block) {
    const int add = 0;
    qemu_plugin_register_vcpu_tb_exec_inline(block, add, &total, qemu_plugin_tb_n_insns(block));
}

static void ended(uint64_t plugin, void *counter) { fprintf(stderr, "%llu", (unsigned long long)*(uint64_t *)counter); }

int qemu_plugin_install(uint64_t plugin) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
    qemu_plugin_register_atexit_cb(plugin, ended, &total);
    return 0;
}
