# From the generated header of one export, writes the C of timer.h. A call is the forward and backward
# functions if there are any, else the plain one. Floats are random, and integers 0.

function declare(parameter,    name, is_pointer) {
    is_pointer = parameter !~ /\[/ && sub(/\*/, "", parameter)
    sub(/^const /, "", parameter)
    name = parameter
    sub(/\[.*/, "", name)
    sub(/.* /, "", name)
    if (!(name in declared)) {
        declared[name]
        print "static _Alignas(64) " parameter ";"
        if (parameter ~ /^(float|double) .*\[/)
            fills = fills "    for (unsigned long i = 0; i < sizeof " name " / sizeof *" name "; i++) " name "[i] = random_input();\n"
        else if (parameter ~ /^(float|double) /)
            fills = fills "    " name " = 1;\n"
    }
    return (is_pointer ? "&" : "") name
}

function call_of(prototype,    parts, parameters, count, i, arguments) {
    split(prototype, parts, /[()]/)
    count = split(parts[2], parameters, /, */)
    for (i = 1; i <= count; i++) arguments = arguments (i > 1 ? ", " : "") declare(parameters[i])
    return "    if (" substr(parts[1], length("int ") + 1) "(" arguments ")) __builtin_trap();\n"
}

/^int / {
    while ($0 !~ /;$/ && (getline rest) > 0) $0 = $0 rest
    prototypes[++found] = $0
}

END {
    print "#include \"model.h\"\n#include \"timer.h\""
    for (p = found > 1 ? 2 : 1; p <= found; p++) calls = calls call_of(prototypes[p])
    print "void set_up(void) {\n" fills "}\nvoid call(void) {\n" calls "}"
}
