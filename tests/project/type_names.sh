# A type's name has one meaning in all of src, even that of a type local to one file.
. "$(dirname "$0")/../support/test.sh"

# Prints "FILE:NAME" for each typedef under the folder. A type's name is the last word in CamelCase
# that is outside all brackets.
list_typedefs() {
    local comment='/\*.*?\*/' brackets='(\{(?:[^{}]++|(?1))*\}|\((?:[^()]++|(?1))*\))'
    local name='[A-Z]\w*[a-z]\w*'
    grep -rzoP --include='*.[ch]' --exclude='*.pb-c.*' \
        "(?sm)^ *typedef\b(?:$comment|$brackets|[^;{(])*\b\K$name(?=(?1)?;)" "$1" |
        tr '\0' '\n' | sort -u
}

# Prints the typedefs whose name another file also has.
list_shared_names() {
    list_typedefs "$1" | awk -F: '{ files[$2] = files[$2] " " $1; count[$2]++ }
        END { for (name in count) if (count[name] > 1) print name ":" files[name] }' | sort
}

test_no_two_types_share_a_name() {
    list_shared_names "$SOURCE_DIR/src" | diff /dev/null -
}

test_every_form_of_typedef_is_seen() {
    mkdir tree
    cat >tree/a.h <<'END'
typedef struct Node Node;
typedef struct {
    struct { Node *index; } axes[2]; /* one; or (two */
} View;
typedef enum { FIRST, SECOND } Mode;
typedef VECTOR(Node *) Nodes;
typedef Node *Rewrite(View *view, Node *node);
END
    cp tree/a.h tree/b.c
    echo 'typedef Node Alone;' >>tree/b.c
    list_shared_names tree |
        diff - <(printf '%s: tree/a.h tree/b.c\n' Mode Node Nodes Rewrite View | sort)
}

run_tests "$@"
