# Short names for the CMake build and the scripts around it.

.PHONY: all clean

all: build/build.ninja
	@ninja -C build

build/build.ninja:
	cmake -S . -B build -G Ninja

clean:
	rm -rf build dist
