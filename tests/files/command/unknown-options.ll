; An option of llc's that minillc lacks is refused by name, and a slip gets a suggestion.
; $ for option in -regalloc=greedy -filetpye=obj; do refused $option $FILE; done
; > 2: error: unsupported: the option `-regalloc`; -help lists the options
; > 2: error: unsupported: the option `-filetpye`; did you mean `-filetype`?
