# Oblivious transfer and garbled circuits. See docs/two-party.md.

target_sources(sotto-shared PRIVATE
  aes.cpp base_transfer.cpp circuit.cpp gadgets.cpp garbling.cpp transfer.cpp types.cpp)
