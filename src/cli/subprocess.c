#include "cli/subprocess.h"

#include "base/diagnostic.h"
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A signal handler has no other way to know it. */
static volatile sig_atomic_t working_child;

typedef struct {
    Work *work;
    const void *subject;
    Outcome outcome;
} ChildJob;

static void pass_on(int signal_number) {
    if (working_child > 0) kill(working_child, signal_number);
}

void catch_interrupts(void) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = pass_on}, NULL);
}

static void do_job(Context *cx, void *state) {
    ChildJob *job = state;
    job->outcome = job->work(cx, job->subject);
}

static _Noreturn void run_child(ChildJob job) {
    signal(SIGINT, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Context cx = {0};
    if (!context_try(&cx, do_job, &job)) job.outcome = WORK_FAILED;
    print_diagnostics(&cx);
    if (ferror(stdout)) job.outcome = WORK_FAILED;
    context_release(&cx);
    /* exit would rewind a script that the parent is still reading. */
    _exit((int)job.outcome);
}

Outcome run_in_subprocess(Context *cx, Work *work, const void *subject) {
    print_diagnostics(cx);
    pid_t child = fork();
    if (child < 0) fail_at(cx, NOWHERE, "cannot start an evaluation: %s", strerror(errno));
    if (child == 0) run_child((ChildJob){work, subject, WORK_FAILED});
    working_child = child;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    working_child = 0;

    if (WIFEXITED(status)) return (Outcome)WEXITSTATUS(status);
    /* Nobody reads the output any more, and this process would have ended the same way. */
    if (WTERMSIG(status) == SIGPIPE) raise(SIGPIPE);
    if (WTERMSIG(status) != SIGINT)
        fail_at(cx, NOWHERE, "the evaluation was ended: %s", strsignal(WTERMSIG(status)));
    fputs("\ninterrupted\n", stderr);
    return WORK_INTERRUPTED;
}
