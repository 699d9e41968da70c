# Draws the table that peers/compare.py prints as an SVG bar chart:
#     awk -f bench/chart.awk build/bench/peers.md >docs/speed.svg
BEGIN { FS = " *[|] *"; left = 100; width = 440; top = 44; pitch = 26 }

$6 ~ /^[0-9.]+x$/ {
    names[++rows] = $2
    peers[rows] = $4
    ratios[rows] = $6 + 0
    if (ratios[rows] > most) most = ratios[rows]
}

END {
    if (!rows) { print "chart.awk: no rows of compare.py in the input" >"/dev/stderr"; exit 1 }
    scale = width / (most > 1 ? most : 1)
    bottom = top + rows * pitch
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='660' height='%d' font-family='sans-serif' font-size='13'>\n", bottom + 26
    print "<rect width='100%' height='100%' fill='white'/>"
    print "<text x='12' y='24' font-weight='bold'>Speed-up of gradc over the faster peer: value and derivatives, one core</text>"
    for (i = 1; i <= rows; i++) {
        y = top + (i - 1) * pitch
        printf "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", left - 8, y + 14, names[i]
        printf "<rect x='%d' y='%d' width='%.1f' height='18' fill='#3b7dc4'/>\n", left, y, ratios[i] * scale
        printf "<text x='%.1f' y='%d'>%.2fx %s</text>\n", left + (ratios[i] > 1 ? ratios[i] : 1) * scale + 6, y + 14, ratios[i], peers[i]
    }
    printf "<path d='M%.1f %dV%d' stroke='black' stroke-dasharray='3'/>\n", left + scale, top - 4, bottom
    printf "<text x='%.1f' y='%d' text-anchor='middle'>level</text>\n</svg>\n", left + scale, bottom + 16
}
