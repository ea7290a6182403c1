# An application outside the checkout. It fetches ktune if KTUNE_GIT_URL is set, and else finds it.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(KTUNE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ktune GIT_REPOSITORY "${KTUNE_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(ktune)
else()
  find_package(ktune 0.1 REQUIRED)
endif()

add_executable(with_shared consumer.c)
target_link_libraries(with_shared PRIVATE ktune::ktune)

configure_file(consumer.c consumer.cpp COPYONLY)
add_executable(with_static consumer.cpp)
target_link_libraries(with_static PRIVATE ktune::ktune_static)

add_executable(tuning_shared tuning.c)
target_link_libraries(tuning_shared PRIVATE ktune::ktune_tuning)

configure_file(tuning.c tuning.cpp COPYONLY)
add_executable(tuning_static tuning.cpp)
target_link_libraries(tuning_static PRIVATE ktune::ktune_tuning_static)
