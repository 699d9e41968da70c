# The program of ../firmware, with a learner that starts from an int8 network. `make run` builds the
# image in the current folder and runs it in QEMU.
tuning := $(dir $(lastword $(MAKEFILE_LIST)))
vpath %.gd $(tuning)
vpath %.tflite $(tuning)

GRADC_FLAGS = --target cortex-m4 -I .
DEFINES = -DSTEPS=10000
include $(tuning)../firmware/Makefile

learner.c learner.h: clothes.gd

clothes.gd: clothes.tflite
	$(GRADC) import $< -o $@ --train 'dense*' && touch $@
