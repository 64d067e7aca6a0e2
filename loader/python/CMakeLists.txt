cudnnshim_helper(activate activate.cpp)
install(TARGETS cudnnshim_activate LIBRARY DESTINATION lib/cudnnshim COMPONENT python EXCLUDE_FROM_ALL)
