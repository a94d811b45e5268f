# Reads x86-64 or aarch64 assembly in which each basic block starts with a call of __sanitizer_cov_trace_pc.
# Points each such call at a stub that reports how many of the block's instructions come from the kernel's own source
# lines, and not from the headers of the simulator or the standard library. Nothing is inserted into a function, so no
# register, flag or branch distance is disturbed.

function finish_block(    i) {
  if (count > 0 && call != "") {
    print "\t" call "\t.Lop_sim_count" count
    stubs[count] = call
  }
  for (i = 0; i < held; i++) print lines[i]
  call = boundary = ""
  count = held = 0
}

BEGIN { count = held = 0 }
$1 == ".file" {
  path = $0
  sub(/" "/, "/", path)  # the folder may be given apart
  foreign[$2] = path ~ /[\/"](op_sim\/([a-z_]+\/)?[a-z_0-9]+\.h"|include\/c\+\+\/)/
}
$1 == ".loc" { own = !foreign[$2] }
$1 == ".size" { finish_block() }
$1 ~ /^(callq?|bl)$/ && $2 ~ /^__sanitizer_cov_trace_pc(@PLT)?$/ {
  # The compiler may schedule a block's first instructions before its call.
  early = boundary == "" ? 0 : count - boundary
  count -= early
  finish_block()
  call = $1
  count = early
  next
}
/^\t[a-z]/ { count += own }
/(^|[\t ])\.L([0-9]+|BB[0-9]+_[0-9]+)/ { boundary = count }  # a branch, or its target
{ lines[held++] = $0 }

END {
  finish_block()
  print "\t.text\n\t.p2align 2"
  for (count in stubs) {
    print ".Lop_sim_count" count ":"
    if (stubs[count] == "bl") print "\tmov w0, " count "\n\tb geomopsSimCountInstructions"
    else print "\tmovl $" count ", %edi\n\tjmp geomopsSimCountInstructions@PLT"
  }
}
