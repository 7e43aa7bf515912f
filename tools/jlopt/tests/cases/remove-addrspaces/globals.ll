; Globals and constant expressions follow.
; RUN: --julia=1.12 -passes=jl-remove-addrspaces
; NEXT: { ptr getelementptr (i8, ptr @object, i64 4), ptr @table }
; NEXT: alias i64, ptr @object
; NONE: addrspace({{1[0-3]}})

@object = addrspace(10) global i64 1
@table = global { ptr addrspace(11), ptr addrspace(10) } { ptr addrspace(11) getelementptr (i8, ptr addrspace(11) addrspacecast (ptr addrspace(10) @object to ptr addrspace(11)), i64 4), ptr addrspace(10) addrspacecast (ptr @table to ptr addrspace(10)) }
@other = alias i64, ptr addrspace(10) @object
