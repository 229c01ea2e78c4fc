# The private mail filter's arithmetic and circuits. See docs/mail-filter.md.

target_sources(sotto-shared PRIVATE circuits.cpp masked_sum.cpp ring.cpp)
