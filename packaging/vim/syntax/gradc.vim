" Vim syntax for gradc's .gd language.
if exists("b:current_syntax")
  finish
endif

syntax keyword gradcKeyword assert const export extern import inout param return struct
syntax keyword gradcKeyword fn nextgroup=gradcFunction skipwhite
syntax keyword gradcConditional if else
syntax keyword gradcRepeat for in while break continue
syntax keyword gradcOperator and not or
syntax keyword gradcReserved as
syntax keyword gradcType bool i8 u8 i16 i32 i64 f32 f64
syntax keyword gradcConstant true false None pi inf nan
syntax keyword gradcDerivative grad jacobian hessian jvp vjp stop_gradient with_gradient checkpoint
syntax match gradcKeyword "\<sparse\ze\s\+\k\+\["
syntax match gradcFunction "\k\+\%(\.\%(jvp\|vjp\)\)\=" contained
syntax match gradcNumber "\%(\<\d\+\%(\.\d*\)\=\|\.\d\+\)\%([eE][-+]\=\d\+\)\="
syntax region gradcString start=+"+ skip=+\\.+ end=+"+ oneline
syntax match gradcComment "#.*" contains=@Spell

highlight default link gradcKeyword Keyword
highlight default link gradcConditional Conditional
highlight default link gradcRepeat Repeat
highlight default link gradcOperator Operator
highlight default link gradcReserved Error
highlight default link gradcType Type
highlight default link gradcConstant Constant
highlight default link gradcDerivative Special
highlight default link gradcFunction Function
highlight default link gradcNumber Number
highlight default link gradcString String
highlight default link gradcComment Comment

let b:current_syntax = "gradc"
