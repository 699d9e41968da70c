# Includes run one way between the folders of src.
. "$(dirname "$0")/../support/test.sh"

# What each folder may include besides itself. A stage sees the representations that it reads and
# writes (syntax, graph, loops) and the leaves, never another stage.
declare -A may_include=(
    [base]=""
    [target]="base"
    [host]="base target"
    [io]="base"
    [syntax]="base"
    [graph]="base"
    [loops]="base graph"
    [elab]="base io syntax graph"
    [diff]="base graph"
    [sparse]="base graph diff"
    [opt]="base target graph"
    [lower]="base target graph loops"
    [emit]="base target host graph loops"
    [jit]="base host io emit"
    [onnx]="base io syntax"
    [tflite]="base io syntax onnx"
    [driver]="base target io graph loops elab diff sparse opt lower emit jit"
    [decompile]="base syntax graph driver"
    [gradcheck]="base graph driver"
    [nan_trace]="base graph driver"
    [fit]="base graph driver gradcheck nan_trace"
    [repl]="base io syntax graph syntax elab emit driver"
    [api]="base io graph jit driver"
    [cli]="base io graph jit onnx tflite driver decompile gradcheck nan_trace fit repl api"
)

test_includes_follow_the_layers() {
    local file used folder
    cd "$SOURCE_DIR/src"
    grep -rHoP --include='*.[ch]' '^#include "\K[^/"]+(?=/)' -- * | sort -u |
        while IFS=: read -r file used; do
            folder=${file%%/*}
            [[ " $folder ${may_include[$folder]} " = *" $used "* ]] || echo "$file includes $used"
        done | diff /dev/null -
}

test_only_the_pipeline_runs_the_stages() {
    cd "$SOURCE_DIR/src"
    grep -rlE --include='*.c' '\b(differentiate|expand_linear_algebra|optimise|lower_plain|lower_gradient|emit_program)\(cx' -- * |
        grep -vE '^(diff|opt|lower|emit)/' | diff <(echo driver/pipeline.c) -
}

test_the_layers_have_no_cycle() {
    local folder used
    for folder in "${!may_include[@]}"; do
        for used in ${may_include[$folder]}; do echo "$folder $used"; done
    done | tsort
}

run_tests "$@"
