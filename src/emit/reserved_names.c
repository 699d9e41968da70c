#include "emit/reserved_names.h"

#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

struct Reserved {
    NameMap words, functions;
    Strings patterns[128]; /* by first character */
};

static const char keywords[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval "
    "constexpr constinit continue decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long mutable namespace new "
    "noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq";

/* Those that the generated files or <stdint.h>, <math.h> and <string.h> declare. */
static const char types[] =
    "double_t float_t int[0-9]*_t int_fast*_t int_least*_t intmax_t intptr_t locale_t max_align_t "
    "ptrdiff_t size_t uint[0-9]*_t uint_fast*_t uint_least*_t uintmax_t uintptr_t";

/* Of ISO C, of what glibc adds by default, and those that compilers predefine. */
static const char macros[] =
    "AIO_PRIO_DELTA_MAX ATOMIC_* BC_*_MAX BIG_ENDIAN BOOL_MAX BOOL_WIDTH BUFSIZ BUS_ADR* "
    "BUS_MCEERR_* BUS_OBJERR BYTE_ORDER CHARCLASS_NAME_MAX CHAR_BIT CHAR_MAX CHAR_MIN CHAR_WIDTH "
    "CLD_* CLOCKS_PER_SEC CLOCK_BOOTTIME* CLOCK_MONOTONIC* CLOCK_REALTIME* CLOCK_TAI "
    "CLOCK_*_CPUTIME_ID COLL_WEIGHTS_MAX DBL_* DECIMAL_DIG DELAYTIMER_MAX EOF EXIT_FAILURE "
    "EXIT_SUCCESS EXPR_NEST_MAX FD_SETSIZE FE_ALL_EXCEPT FE_DFL_* FE_DIVBYZERO FE_IN[EV]* FE_TO* "
    "FE_*FLOW FE_*WARD FILENAME_MAX FLT_* FOPEN_MAX FPE_* FP_FAST_FMA* FP_[IL]LOGB* FP_INFINITE "
    "FP_INT_* FP_NAN FP_NORMAL FP_SUBNORMAL FP_XSTATE_* FP_ZERO GRADC_INLINE HOST_NAME_MAX HUGE "
    "HUGE_VAL* I "
    "ILL_* INFINITY INT*_MAX INT*_MIN INT*_WIDTH LC_* LDBL_* LINE_MAX LITTLE_ENDIAN LLONG_* "
    "LOGIN_NAME_MAX LONG_BIT LONG_LONG_M* LONG_MAX LONG_MIN LONG_WIDTH L_ctermid L_cuserid "
    "L_tmpnam MATH_ERREXCEPT MATH_ERRNO MAXFLOAT MAX_CANON MAX_INPUT MB_CUR_MAX MB_LEN_MAX "
    "MINSIGSTKSZ MQ_PRIO_MAX NAME_MAX NAN NFDBITS NGREG NGROUPS_MAX NSIG NULL NZERO "
    "ONCE_FLAG_INIT PATH_MAX PDP_ENDIAN PIPE_BUF POLL_ERR POLL_HUP POLL_IN POLL_MSG POLL_OUT "
    "POLL_PRI PRI[bdiouxX]* PTHREAD_* PTRDIFF_* P_tmpdir RAND_MAX RE_DUP_MAX RTSIG_MAX "
    "SA_INTERRUPT SA_NO* SA_ON* SA_RES* SA_SIGINFO SA_STACK SCHAR_* SCN[bdioux]* SEEK_* SEGV_* "
    "SEM_VALUE_MAX SHRT_* SIGEV_* SIG_ATOMIC_* SIG_DFL SIG_ERR SIG_IGN SIG_SETMASK SIG_*BLOCK "
    "SIZE_MAX SIZE_WIDTH SI_ASYNC* SI_DETHREAD SI_KERNEL SI_MESGQ SI_QUEUE SI_SIGIO SI_TIMER "
    "SI_TKILL SI_USER SNAN* SSIZE_MAX SS_DISABLE SS_ONSTACK TIMER_ABSTIME TIME_UTC TMP_MAX "
    "TSS_DTOR_ITERATIONS TTY_NAME_MAX UCHAR_* UINT*_MAX UINT*_WIDTH ULLONG_* ULONG_* USHRT_* "
    "WCHAR_* WCONTINUED WEOF WEXITED WINT_* WNOHANG WNOWAIT WORD_BIT WSTOPPED WUNTRACED XATTR_* "
    "complex errno i386 imaginary linux math_errhandling mips noreturn sa_handler sa_sigaction "
    "si_addr* si_arch si_band si_call_addr si_fd si_int si_lower si_overrun si_pid si_pkey si_ptr "
    "si_status si_stime si_syscall si_timerid si_uid si_upper si_utime si_value sigev_notify_* "
    "stderr stdin stdout unix";

static const char error_and_signal_macros[] =
    "E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EADV EAFNOSUPPORT EAGAIN EALREADY EBADE EBADF EBADFD "
    "EBADMSG EBADR EBADRQC EBADSLT EBFONT EBUSY ECANCELED ECHILD ECHRNG ECOMM ECONNABORTED "
    "ECONNREFUSED ECONNRESET EDEADLK EDEADLOCK EDESTADDRREQ EDOM EDOTDOT EDQUOT EEXIST EFAULT "
    "EFBIG EHOSTDOWN EHOSTUNREACH EHWPOISON EIDRM EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN "
    "EISDIR EISNAM EKEYEXPIRED EKEYREJECTED EKEYREVOKED EL2HLT EL2NSYNC EL3HLT EL3RST ELIBACC "
    "ELIBBAD ELIBEXEC ELIBMAX ELIBSCN ELNRNG ELOOP EMEDIUMTYPE EMFILE EMLINK EMSGSIZE EMULTIHOP "
    "ENAMETOOLONG ENAVAIL ENETDOWN ENETRESET ENETUNREACH ENFILE ENOANO ENOBUFS ENOCSI ENODATA "
    "ENODEV ENOENT ENOEXEC ENOKEY ENOLCK ENOLINK ENOMEDIUM ENOMEM ENOMSG ENONET ENOPKG "
    "ENOPROTOOPT ENOSPC ENOSR ENOSTR ENOSYS ENOTBLK ENOTCONN ENOTDIR ENOTEMPTY ENOTNAM "
    "ENOTRECOVERABLE ENOTSOCK ENOTSUP ENOTTY ENOTUNIQ ENXIO EOPNOTSUPP EOVERFLOW EOWNERDEAD EPERM "
    "EPFNOSUPPORT EPIPE EPROTO EPROTONOSUPPORT EPROTOTYPE ERANGE EREMCHG EREMOTE EREMOTEIO "
    "ERESTART ERFKILL EROFS ESHUTDOWN ESOCKTNOSUPPORT ESPIPE ESRCH ESRMNT ESTALE ESTRPIPE ETIME "
    "ETIMEDOUT ETOOMANYREFS ETXTBSY EUCLEAN EUNATCH EUSERS EWOULDBLOCK EXDEV EXFULL SIGABRT "
    "SIGALRM SIGBUS SIGCHLD SIGCLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGIOT SIGKILL "
    "SIGPIPE SIGPOLL SIGPROF SIGPWR SIGQUIT SIGRTMAX SIGRTMIN SIGSEGV SIGSTKFLT SIGSTKSZ SIGSTOP "
    "SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGUSR1 SIGUSR2 SIGVTALRM SIGWINCH "
    "SIGXCPU SIGXFSZ";

/* These and the next come in every float type. */
static const char maths_macros[] =
    "M_1_PI M_2_PI M_2_SQRTPI M_E M_LN10 M_LN2 M_LOG10E M_LOG2E M_PI M_PI_2 M_PI_4 M_SQRT1_2 "
    "M_SQRT2";

static const char maths_functions[] =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 "
    "expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint "
    "llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder "
    "remquo rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn";

/* What generated code may call or shadow, and what has the form of a prefix and a name. */
static const char other_functions[] =
    "aligned_alloc arc4random_* at_quick_exit atomic_compare_exchange_* atomic_exchange* "
    "atomic_fetch_* atomic_flag* atomic_init atomic_load* atomic_store* call_once clock_get* "
    "clock_nanosleep clock_settime clock_t cnd_* div_t explicit_bzero fenv_t fpos_t gamma_r "
    "jmp_buf ldiv_t lgamma_r lgammaf_r lldiv_t main mbstate_t memcpy memmove memset mode_t mtx_* "
    "off_t "
    "once_flag pid_t posix_memalign pthread_* quick_exit rand_r random_data random_r sig_atomic_t "
    "sig_t signgam ssize_t stack_t thrd_* time_t timer_create timer_delete timer_[gs]et* timer_t "
    "timespec_get tss_* u_char u_int* u_long u_short va_arg va_copy va_end va_list va_start "
    "wint_t";

static void add_names(Context *cx, Reserved *reserved, NameMap *set, const char *list,
                      const char *suffix) {
    while (*list) {
        int length = (int)strcspn(list, " ");
        const char *name = format(cx, "%.*s%s", length, list, suffix);
        name_put(cx, set, name, name);
        if (strpbrk(name, "*[")) PUSH(cx, reserved->patterns[(int)*name], name);
        list += length + (list[length] == ' ');
    }
}

const Reserved *reserved_names(Context *cx) {
    static const char *const words[] = {keywords, types, macros, error_and_signal_macros};
    static const char *const float_suffixes[] = {"", "f", "l"};
    Reserved *reserved = NEW(cx, Reserved);
    for (int i = 0; i < COUNT_OF(words); i++)
        add_names(cx, reserved, &reserved->words, words[i], "");
    for (int i = 0; i < COUNT_OF(float_suffixes); i++) {
        add_names(cx, reserved, &reserved->words, maths_macros, float_suffixes[i]);
        add_names(cx, reserved, &reserved->functions, maths_functions, float_suffixes[i]);
    }
    add_names(cx, reserved, &reserved->functions, other_functions, "");
    return reserved;
}

Reservation reservation_of(const Reserved *reserved, const char *name) {
    const char *entry = name;
    /* No reserved name ends in `_`, which is how a clash is escaped. */
    if (name[strlen(name) - 1] == '_') return NOT_RESERVED;
    FOR_EACH(pattern, reserved->patterns[*name & 0x7F]) {
        if (fnmatch(pattern, name, 0) == 0) entry = pattern;
    }
    if (name_get(&reserved->words, entry)) return RESERVED_WORD;
    return name_get(&reserved->functions, entry) ? RESERVED_FUNCTION : NOT_RESERVED;
}
