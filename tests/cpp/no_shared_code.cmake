# Fails if a kernel object exports code, which the linker could hand to a processor that lacks it.
execute_process(COMMAND ${NM} ${OBJECT} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]+" exported "${symbols}")
if(exported)
  message(FATAL_ERROR "${OBJECT} exports code: ${exported}")
endif()
