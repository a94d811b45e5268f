# Copies SOURCE to OUTPUT with each `kernel<<<blocks, 0, stream>>>` as plain C++, line for line.
set(mode kOff)
if(AUTO_SYNC)
  set(mode kOn)
endif()
file(READ "${SOURCE}" text)
string(REGEX REPLACE
  "([A-Za-z_][A-Za-z0-9_:]*(<[^<>;\n]*>)?)([ \t\r\n]*)<<<([^;.][^;]*)>>>"
  "::op_sim::Launcher(\"\\1\", {__NPU_ARCH__, ::op_sim::AutoSync::${mode}}, [](auto... values) { \\1(::op_sim::OnDevice(values)...); },\\3\\4)"
  text "${text}")
file(WRITE "${OUTPUT}" "#include \"op_sim/launch.h\"\n#line 1 \"${SOURCE}\"\n${text}")
