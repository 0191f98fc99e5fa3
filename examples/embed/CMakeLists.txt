cmake_minimum_required(VERSION 3.21)
project(embed LANGUAGES CXX)

find_package(limner REQUIRED)
add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE limner::limner)
