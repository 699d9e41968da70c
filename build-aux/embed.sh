#!/bin/sh
# Prints the C definition of base/embedded.h's table for the files named.
set -eu
echo '#include "base/embedded.h"'
echo 'const EmbeddedFile embedded_files[] = {'
for path; do
    echo "{\"$path\", (const char *)(const unsigned char[]){"
    od -An -v -tu1 "$path" | sed 's/[0-9][0-9]*/&,/g'
    echo "0}, $(wc -c <"$path")},"
done
echo '{0}};'
