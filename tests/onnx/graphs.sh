# Nodes out of order, local functions, subgraphs and sequences.
. "$(dirname "$0")/support.sh"

test_nodes_may_come_in_any_order() {
    imports 'input x f32[]; y = Sub b a; b = Mul a a; a = Neg x; output y'
    gives 'y:12' x=3
    refuses 'input x f32[]; a = Neg b; b = Neg a; output a' 'nothing before it defines'
}

test_a_function_takes_its_callers_attributes_and_inputs() {
    imports 'function F; input v; input top; t = LeakyRelu v alpha=^slope; r = Clip t - top; output r; end
        input x f32[2]; weight t f32[] 1; y = local:F x t slope=0.5; z = local:F x; output y; output z'
    gives 'y:[-1,1],z:[-0.02,4]' 'x=[-2,4]'
    refuses 'function F; input v; r = local:F v; output r; end; input x f32[]; y = local:F x; output y' 'nest more than'
}

branches='graph then_branch; a = Sqrt x; output a; end; graph else_branch; b = Neg x; output b; end'

test_a_branch_not_taken_adds_nothing_to_the_gradient() {
    imports "$branches; weight x f32[] -4; input c bool[]; y = If c then_branch=@ else_branch=@; output y" --train x
    gives 'y:4,d_weights:{x:-1}' --inputs m.start c=false --grad
    gives 'y:2,d_weights:{x:0.25}' weights.x=4 c=true --grad
}

test_a_known_condition_needs_only_its_branch() {
    imports "${branches/Sqrt/Unique}; input x f32[]; weight c bool[] 0; y = If c then_branch=@ else_branch=@; output y"
    gives 'y:-3' x=3
}

test_scan_follows_its_axes_and_directions() {
    imports 'graph body; input s; input v; t = Add s v; u = Identity t; output t; output u; end
        input h f32[1]; input x f32[1,3]
        last,all = Scan h x body=@ num_scan_inputs=1 scan_input_axes=[1] scan_input_directions=[1] scan_output_directions=[1]
        output last; output all'
    gives 'last:[16],all:[[16],[15],[13]]' 'h=[10]' 'x=[[1,2,3]]'
}

test_sequences_of_a_known_length() {
    imports 'input x f32[5]; weight two i64[] 2; weight first i64[] 0; weight last i64[] -1
        s = SplitToSequence x two; tail = SequenceAt s last; t = SequenceErase s; u = SequenceInsert t tail first
        y = ConcatFromSequence u axis=0; z = ConcatFromSequence t axis=1 new_axis=1; n = SequenceLength u
        output y; output z; output n'
    gives 'y:[4,0,1,2,3],z:[[0,2],[1,3]],n:3' 'x=arange(5)'
    refuses 'input x f32[n]; s = SplitToSequence x; y = Relu s; output y' 'depends on the size n'
    refuses 'input x f32[2]; s = SplitToSequence x; y = Relu s; output y' 'is a sequence'
}

run_tests "$@"
