#!/bin/sh
# Prints the manual page of the gradc given, whose help is the one place that lists its flags.
set -eu
gradc=$1

cat <<END
.TH GRADC 1 "" "$("$gradc" --version)" "User Commands"
.SH NAME
gradc \\- compile tensor programs and their derivatives to standalone C
.SH SYNOPSIS
.B gradc
.IR "COMMAND " [ ARGUMENT ...]
.SH DESCRIPTION
gradc reads a model in the .gd tensor language, differentiates it, and writes C that needs no heap
and no library but libm. It can also run the model at once, check its gradients and print them.
With no command it starts the REPL.
.SH COMMANDS
END

for command in $("$gradc" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
    "$gradc" "$command" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\\&&/" \
        -e 's/^usage: \(.*\)/.SS "\1"/' \
        -e 's/^  \(\\-[^ ]*\( [^ ][^ ]*\)\?\)   *\(.*\)/.TP\n.B \1\n\3/' \
        -e 's/^$/.PP/' -e 's/^example/.br\n&/' | sed '2d'
done

cat <<'END'
.SH "EXIT STATUS"
0 when done; 1 if the model, its inputs or a check failed; 2 for wrong usage.
.SH ENVIRONMENT
.TP
.B CC
The compiler for \-\-jit cc, which is
.B cc
by default.
.TP
.B XDG_CACHE_HOME
Its folder
.I gradc
holds what that compiler made. The default is
.IR ~/.cache .
.SH FILES
.TP
.I ~/.gradc_history
The lines typed into the REPL.
.TP
.I ~/.editrc
Its key bindings; see
.BR editrc (5).
.SH "SEE ALSO"
The manual is installed with the documentation, in
.IR share/doc/gradc .
END
