# The flags of every target in this project.
function(limner_set_flags target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # Error bounds and compensated sums rely on each operation being rounded as written.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -ffp-contract=off -fno-fast-math -fno-math-errno
    $<$<BOOL:${LIMNER_WERROR}>:-Werror>)
  if(LIMNER_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -D_GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC ${sanitizers})
  endif()
endfunction()
