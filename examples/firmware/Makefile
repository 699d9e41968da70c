# `make run` builds the image in the current folder and runs it in QEMU. To build in another folder,
# run `make -f PATH/Makefile run` there.
here := $(dir $(lastword $(MAKEFILE_LIST)))
vpath %.c $(here)
vpath %.h $(here)
vpath %.gd $(here)
vpath %.ld $(here)

GRADC ?= gradc
GRADC_FLAGS ?= --target mcu
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
ARM_CC = arm-none-eabi-gcc
ARM_FLAGS = -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -O2 -Wall -Wextra \
	-ffunction-sections
data = train-images-idx3-ubyte train-labels-idx1-ubyte t10k-images-idx3-ubyte t10k-labels-idx1-ubyte

firmware.elf: link.ld main.c board.c learner.c board.h learner.h
	$(ARM_CC) $(ARM_FLAGS) $(DEFINES) -I. -nostartfiles --specs=nano.specs -Wl,--gc-sections \
	    -T $< $(filter %.c,$^) -o $@

# The depfile adds whatever the model imports or loads.
%.c %.h: %.gd
	$(GRADC) build $< $(GRADC_FLAGS) -o $*.c --depfile $*.d
-include learner.d

%-ubyte:
	gzip -dc '$(FASHION_MNIST)/$@.gz' >$@

run: firmware.elf $(data)
	qemu-system-arm -M mps2-an386 -nic none -display none -monitor none -serial none -icount shift=6 \
	    -chardev stdio,id=out -semihosting-config enable=on,target=native,chardev=out \
	    -kernel $< </dev/null

.PHONY: run
.DELETE_ON_ERROR:
