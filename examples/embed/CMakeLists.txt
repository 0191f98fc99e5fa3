cmake_minimum_required(VERSION 3.21)
project(embed LANGUAGES CXX)

# From an installed limner or, given -DLIMNER_SOURCE=path, from its source tree.
if(LIMNER_SOURCE)
  add_subdirectory(${LIMNER_SOURCE} limner)
else()
  find_package(limner REQUIRED)
endif()

foreach(program fit score)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE limner::limner)
endforeach()
