# The tables of docs/library.md are the library's own declarations and doc comments.
. "$(dirname "$0")/../support/test.sh"

# A table row for each public declaration.
declared_rows() {
    awk '
        /^(extern )?fn [a-z]/ {
            while (!index($0, ")") && (getline rest) > 0) $0 = $0 " " rest
            sub(/^(extern )?fn /, ""); gsub(/ +/, " "); sub(/\( /, "("); sub(/,? \)/, ")")
            print "| `" substr($0, 1, index($0, ")")) "` | " doc " |"
        }
        /^const [a-z]/ { print "| `" $2 "` | " doc " |" }
        { doc = /^# / ? (doc ? doc " " : "") substr($0, 3) : "" }
    ' "$SOURCE_DIR"/runtime/lib/*.gd
}

test_every_entry_has_a_doc_comment() {
    declared_rows >rows
    contains rows '| `softmax(x, axis = -1, flatten = false)` | '
    lacks rows '|  |'
}

test_manual_matches_the_library() {
    diff -u --label docs/library.md --label runtime/lib \
        <(grep '^| `' "$SOURCE_DIR/docs/library.md" | sort) <(declared_rows | sort)
}

run_tests "$@"
