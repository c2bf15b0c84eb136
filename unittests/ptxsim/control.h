// What a test can ask of the simulator beyond the driver API. docs/simulator.md lists the options and counters.
// Look a function up with dlsym and cast it to `decltype(&ptxsim_set_option)`; a real driver has none of them.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// Returns 0, or -1 if there is no such option.
int ptxsim_set_option(const char *name, long long value);

/// Gives every option its initial value and cancels the failures that ptxsim_fail_call arranged.
void ptxsim_reset_options(void);

/// Makes the `nth` next call (1 is the very next) of a driver function return `code` and do nothing else.
/// The name may be given with or without its `_v2`.
void ptxsim_fail_call(const char *function, int nth, int code);

/// Returns -1 if there is no such counter. Counters are never reset, so compare two readings.
long long ptxsim_counter(const char *name);

/// Describes the latest fault or refused call, or is empty. Valid until this thread asks again.
const char *ptxsim_last_fault(void);

/// Makes every device usable again after a sticky error, and forgets the last fault.
void ptxsim_clear_fault(void);

#ifdef __cplusplus
}
#endif
