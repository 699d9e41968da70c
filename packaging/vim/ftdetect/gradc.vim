" GDScript also uses .gd, so a file must hold one of gradc's own declarations.
autocmd BufRead,BufNewFile *.gd if search('^\s*\%(\%(export\s\+\)\=fn\|struct\)\s', 'cnw') || line2byte(1) < 0 | set filetype=gradc | endif
