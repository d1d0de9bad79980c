PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test soak bench lint format reference clean

demo: .venv/ready
	@tools/setup zeek
	zeek-muster run traces/paper.pcap --networks traces/networks.cfg --factor 500 --workers 4 --out out/demo --force

test: .venv/ready
	@tools/setup test-tools
	@tools/setup zeek || true
	@tools/test

soak: .venv/ready
	@tools/setup test-tools
	@tools/setup zeek
	pytest -m soak -v -rP
	cd testing && PATH="$$PATH:$$(../tools/find-zeek)" btest -j -d -g soak

bench: .venv/ready
	@tools/setup zeek
	python -m benchmarks $(ONLY)

lint: .venv/ready
	@tools/lint

format: .venv/ready
	ruff format -q . && ruff check -q --fix .
	git ls-files -co --exclude-standard '*.zeek' | xargs zeek-format -i

reference:
	PATH="$$PATH:$$(tools/find-zeek)" zeek -b tools/reference.zeek Log::default_writer=Log::WRITER_NONE >docs/reference.md

clean:
	rm -rf .venv out dist testing/.tmp

.venv/ready: pyproject.toml
	@PYTHON=$(PYTHON) tools/setup python
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@
