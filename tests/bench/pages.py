"""`make bench-pages`: how well and how fast the real pages are read, and the memory that a web archive takes.

An archive repeats those pages, each with an address of its own. Each timing is of a fresh process, imports included.
"""

import argparse
import io
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

PAGES = Path(__file__).parents[3] / "shared" / "data" / "pages"
READERS = {
    "semtasks": "from semtasks.data.records.articles import read_articles; print(len(read_articles(path)))",
    "trafilatura and warcio": """
import trafilatura, warcio
found = [
    trafilatura.extract(page, favor_precision=True, include_comments=False, with_metadata=True)
    for page in (record.content_stream().read() for record in warcio.ArchiveIterator(open(path, "rb")))
]
print(len(found))
""",
}


def f1(found, right):
    """Over runs of four words."""

    def runs(text):
        words = re.findall(r"\w+", text)
        return Counter(zip(*(words[start:] for start in range(4)), strict=False))

    found, right = runs(found), runs(right)
    return 2 * (found & right).total() / (found.total() + right.total())


def mean_f1(extract):
    rows = map(json.loads, (PAGES / "right_text.jsonl").read_text("utf-8").splitlines())
    return statistics.mean(f1(extract(PAGES / "html" / row["file"]) or "", row["text"]) for row in rows)


def write_warc(path, pages, headers=None):
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz")
        for number, page in enumerate(pages):
            reply = StatusAndHeaders(
                "200 OK", list(({"Content-Type": "text/html"} | (headers or {})).items()), "HTTP/1.1"
            )
            address = f"https://news.example/{number}"
            writer.write_record(writer.create_warc_record(address, "response", io.BytesIO(page), http_headers=reply))
    return path


def extractors():
    from semtasks.data.records.articles import read_articles

    yield "semtasks", lambda path: read_articles(path)[0].article.text

    import trafilatura

    yield "trafilatura's defaults", lambda path: trafilatura.extract(path.read_bytes(), include_comments=False)
    try:
        from resiliparse.extract.html2text import extract_plain_text
    except ImportError:
        print("Install resiliparse to compare it too.")
    else:
        plain = {"main_content": True, "alt_texts": False, "list_bullets": False}
        yield "Resiliparse", lambda path: extract_plain_text(path.read_text("utf-8"), **plain)


def measure(script, path):
    """The pages read, the seconds, and the CPU seconds and peak resident MiB of the process with its workers."""
    start, peak, cpu = time.perf_counter(), 0, {}
    child = psutil.Popen([sys.executable, "-c", f"path = {str(path)!r}\n{script}"], stdout=subprocess.PIPE)
    while child.poll() is None:
        try:
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
            cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
        except psutil.Error:
            pass  # it has just ended
        time.sleep(0.05)
    return int(child.stdout.read()), time.perf_counter() - start, sum(cpu.values()), peak / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pages", type=int, default=140, help="in the smaller archive; the larger has ten times as many"
    )
    count = parser.parse_args().pages
    for name, extract in extractors():
        print(f"{name}: F1 {mean_f1(extract):.3f}")
    pages = [path.read_bytes() for path in sorted((PAGES / "html").iterdir())]
    with tempfile.TemporaryDirectory() as folder:
        for size in (count, 10 * count):
            path = write_warc(Path(folder, "pages.warc.gz"), itertools.islice(itertools.cycle(pages), size))
            for name, script in READERS.items():
                read, seconds, cpu, peak = measure(script, path)
                rates = f"{read / seconds:.0f} pages/s, {read / cpu:.0f} pages per CPU second"
                print(f"{name}: {read:,} pages, {rates}, {peak:.0f} MiB at most", flush=True)


if __name__ == "__main__":
    main()
