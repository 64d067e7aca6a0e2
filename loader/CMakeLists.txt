add_library(cudnnshim_loader STATIC backend.cpp elf.cpp library_file.cpp pe.cpp search.cpp text.cpp
            $<IF:$<PLATFORM_ID:Windows>,os_windows.cpp,os_linux.cpp>)
target_include_directories(cudnnshim_loader PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cudnnshim_loader PUBLIC ${CMAKE_DL_LIBS})
