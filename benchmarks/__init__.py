"""Side-by-side timings. Each module runs as `python -m benchmarks.NAME` and prints Markdown."""
