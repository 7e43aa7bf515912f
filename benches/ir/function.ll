; Something for each pass of Julia 1.12's pipeline to do. NUMBER tells the copies apart.
define ptr addrspace(10) @work_NUMBER(ptr addrspace(10) %holder, ptr %values, i64 %count, half %small) #0 {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %type = addrspacecast ptr @box_type to ptr addrspace(10)
  %scratch = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  %scratch.value = addrspacecast ptr addrspace(10) %scratch to ptr addrspace(11)
  store i64 %count, ptr addrspace(11) %scratch.value
  %data = addrspacecast ptr %values to ptr addrspace(11)
  %fused = call i1 @julia.cpu.have_fma.f64()
  %scale = select i1 %fused, double 2.0, double 3.0
  br label %loop

loop:
  %index = phi i64 [ 0, %top ], [ %next, %loop ]
  %total = phi double [ 0.0, %top ], [ %more, %loop ]
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %holder)
  %address = getelementptr inbounds double, ptr addrspace(11) %data, i64 %index
  %value = load double, ptr addrspace(11) %address
  call void @llvm.julia.gc_preserve_end(token %region)
  %scaled = fmul double %value, %scale
  %more = fadd contract double %total, %scaled
  %next = add nuw nsw i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %publish, !llvm.loop !1NUMBER

publish:
  %limit = load i64, ptr addrspace(11) %scratch.value
  store i64 %limit, ptr %values
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type)
  %box.sum = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store double %more, ptr addrspace(11) %box.sum
  %square = fmul half %small, %small
  %box.square = getelementptr inbounds i8, ptr addrspace(11) %box.sum, i64 8
  store half %square, ptr addrspace(11) %box.square
  %first = call ptr addrspace(10) @generic(ptr addrspace(10) %box)
  %second = call ptr addrspace(10) @generic(ptr addrspace(10) %first)
  %field = addrspacecast ptr addrspace(10) %holder to ptr addrspace(11)
  store atomic ptr addrspace(10) %first, ptr addrspace(11) %field release, align 8
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %holder, ptr addrspace(10) %first)
  ret ptr addrspace(10) %box
}

!1NUMBER = distinct !{!1NUMBER, !"julia.simdloop"}
