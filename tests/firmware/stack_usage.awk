# Reads the call graph from GCC's -fcallgraph-info=su, and prints each function with the stack that
# its deepest chain of calls takes. A function from outside the file counts as nothing.
BEGIN { FS = "\"" }

/^node:/ && match($4, /[0-9]+ bytes/) { frame[$2] = substr($4, RSTART, RLENGTH) + 0 }
/^edge:/ { callees[$2] = callees[$2] " " $4 }

function deepest(name,    called, count, i, most) {
    if (name in total) return total[name]
    count = split(callees[name], called, " ")
    for (i = 1; i <= count; i++)
        if (deepest(called[i]) > most) most = total[called[i]]
    return total[name] = (name in frame ? frame[name] : 0) + most
}

END { for (name in frame) print name, deepest(name) }
