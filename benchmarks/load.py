"""The service under load, and its memory over many jobs: python -m benchmarks.load

Both ways of running are measured. The scaled-out one keeps its files on S3, and needs SeaweedFS's `weed`.
"""

import http.client
import io
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import click
import numpy as np
import psutil

from benchmarks.workloads import LEAN, Workload, as_upload, median_seconds, print_table
from tests.servers import KEY, WAYS, SeaweedFS, running

CLIENTS = 50
SMALL = Workload(400, 12, graded=True, scales=2)


@contextmanager
def service_in(way):
    with ExitStack() as stack:
        folder, settings = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if way == "celery":
            settings = {"env": stack.enter_context(SeaweedFS(folder)).env, "storage_url": "s3://data/files"}
        yield stack.enter_context(running(way, folder, workers="", niceness="", **settings))


def upload_of(workload):
    truth, answers = workload.draw(np.random.default_rng())
    return as_upload(truth.instrument, answers)


def poll(service, job_ids, pause, over):
    """Each answer's seconds. The plain client takes less of the machine from the service than httpx."""
    seconds = []
    with closing(http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=60)) as connection:
        while not over.wait(random.uniform(0, 2 * pause)):
            start, path = time.perf_counter(), f"/v1/screenings/{random.choice(job_ids)}"
            connection.request("GET", path, headers={"Authorization": f"Bearer {KEY}"})
            response = connection.getresponse()
            assert response.read() and response.status == 200
            seconds.append(time.perf_counter() - start)
    return seconds


def beside_a_long_job(service, large, pause):
    """From the start of its upload, clients poll it and a finished job, and one sends small screenings."""
    small, (csv, spec) = upload_of(SMALL), large
    job_ids, over, screenings = [service.screen(*small)["id"]], threading.Event(), []
    with ThreadPoolExecutor(CLIENTS) as clients:
        polls = [clients.submit(poll, service, job_ids, pause, over) for _ in range(CLIENTS)]
        try:
            start = time.perf_counter()
            # Streamed: copying it in one piece would hold the GIL, and so stall this process's own polls.
            job = service.submit(io.BytesIO(csv), spec).raise_for_status().json()
            job_ids.append(job["id"])
            while job["status"] in ("queued", "running"):
                screenings.append(median_seconds(lambda: service.screen(*small), 1))
                job = service.job(job["id"], wait=3)
            seconds = time.perf_counter() - start
        finally:
            over.set()
    assert job["status"] == "succeeded", job
    milliseconds = 1e3 * np.concatenate([each.result() for each in polls])
    return {
        "Long job, s": round(seconds),
        "Polls a second": round(len(milliseconds) / seconds),
        "Median, ms": round(np.median(milliseconds)),
        "p99, ms": round(np.quantile(milliseconds, 0.99)),
        "Slowest small screening, s": round(max(screenings), 1),
    }


def memory_over(service, jobs):
    """Resident MiB of all the service's processes, after each fifth of the jobs."""
    csv, spec = upload_of(SMALL)
    roots = [psutil.Process(each.process.pid) for each in {service.api, service.worker}]
    sizes = {}
    with ThreadPoolExecutor(4) as clients:
        for fifth in range(1, 6):
            list(clients.map(lambda _: service.screen(csv, spec | LEAN), range(jobs // 5)))
            processes = roots + [child for root in roots for child in root.children(recursive=True)]
            total = sum(process.memory_info().rss for process in processes)
            sizes[f"MiB after {jobs // 5 * fifth:,} jobs"] = round(total / 2**20)
    return sizes


@click.command()
@click.option("--rows", default=1_000_000, show_default=True)
@click.option("--jobs", default=1000, show_default=True)
@click.option("--pause", default=0.5, show_default=True, help="A client's mean pause between polls.")
@click.option("--way", "ways", type=click.Choice(WAYS), multiple=True, default=WAYS)
def main(rows, jobs, pause, ways):
    large, loaded, memory = upload_of(Workload(rows, 50, graded=True)), [], []
    for way in ways:
        with service_in(way) as service:
            memory.append({"Way": way, **memory_over(service, jobs)})
            loaded.append({"Way": way, **beside_a_long_job(service, large, pause)})
    print_table(loaded)
    print_table(memory)
    quick = all(row["p99, ms"] < 100 and row["Slowest small screening, s"] < 5 for row in loaded)
    flat = all(last < 1.05 * first for _, first, *_, last in map(dict.values, memory))
    sys.exit(None if quick and flat else "Missed: p99 under 100 ms, screenings in 5 s, or memory within 5%.")


if __name__ == "__main__":
    main()
