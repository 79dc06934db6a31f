optally_test(normalise SOURCES spill_test.cpp LIBRARIES optally_normalise)
