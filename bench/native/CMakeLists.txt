cmake_minimum_required(VERSION 3.21)
project(limner_bench LANGUAGES CXX)

add_subdirectory(../.. limner)
add_executable(operations operations.cpp)
target_link_libraries(operations PRIVATE limner::limner)
