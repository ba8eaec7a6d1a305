"""Studies that run in a process of their own, and outlive whoever started them."""

import json
import shutil
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, Self

import psutil

from circuit_core.compute.progress import Status
from circuit_core.schema.config import StudyConfig
from circuit_core.schema.errors import UserError
from circuit_core.store.files import store_lock, whole_file, writing
from circuit_core.store.library import free_name
from circuit_core.store.paths import home
from circuit_core.studies.running.runner import run_study

_STUDY, _STATUS, _PROCESS, _LOG, _CANCELLED = "study.json", "status.json", "process.json", "log.txt", "cancelled"


@dataclass(frozen=True)
class JobStatus:
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    step: str = "Starting"
    fraction: float = 0
    remaining: float | None = None  # seconds
    error: str = ""


@dataclass(frozen=True)
class Job:
    folder: Path
    config: StudyConfig

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder, StudyConfig.model_validate_json((folder / _STUDY).read_bytes()))

    @property
    def id(self) -> str:
        return self.folder.name

    def _write(self, file_name: str, content: object) -> None:
        with writing("the job's status"), whole_file(self.folder / file_name) as file:
            file.write(json.dumps(content).encode())

    def _process(self) -> psutil.Process | None:
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(json.loads((self.folder / _PROCESS).read_bytes()))
            # The number may since have gone to another process.
            if any(word.endswith(self.id) for word in process.cmdline()):
                return process
        return None

    def status(self) -> JobStatus:
        alive = self._process() is not None  # before the status, which a process may write as its last act
        try:
            status = JobStatus(**json.loads((self.folder / _STATUS).read_bytes()))
            if status.state != "running" or alive:
                return status
            if (self.folder / _CANCELLED).exists():
                return JobStatus("cancelled", status.step, status.fraction)
            last_words = (self.folder / _LOG).read_text(errors="replace").strip().splitlines()[-1:]
        except (OSError, ValueError, TypeError):
            return JobStatus("failed", error="The record of this job is damaged or gone.")
        cause = "The process ended without finishing: it was stopped from outside, or ran out of memory or disk."
        return JobStatus("failed", status.step, status.fraction, error="\n".join([cause, *last_words]))

    def cancel(self) -> None:
        """What it has computed stays in the cache, so `resume` goes on from there."""
        if process := self._process():
            with suppress(OSError):  # a full disk must not keep it running
                (self.folder / _CANCELLED).touch()
            with suppress(psutil.Error):
                # On Windows the process is only a launcher, and its child does the work.
                for each in [*process.children(recursive=True), process]:
                    each.kill()
                process.wait(10)

    def dismiss(self) -> None:
        """Stops it and forgets it. Its run, if it finished, stays."""
        self.cancel()
        shutil.rmtree(self.folder, ignore_errors=True)

    def resume(self) -> None:
        """Starts a new job for the same study in this one's place, unless another tab has just done so."""
        with store_lock():
            if self.folder.exists() and self.status().state in ("failed", "cancelled"):
                start_job(self.config)
                self.dismiss()


def list_jobs() -> list[Job]:
    """The newest first."""
    jobs = []
    for file in sorted((home() / ".jobs").glob(f"*/{_PROCESS}"), reverse=True):
        with suppress(OSError, ValueError):  # dismissed a moment ago, or left by another version
            jobs.append(Job.at(file.parent))
    return jobs


def unclaimed_name(name: str) -> str:
    """`name`, or the first of `name-2`, `name-3`... that no run has and no running job will take."""
    return free_name(name, (job.config.name for job in list_jobs() if job.status().state == "running"))


def start_job(config: StudyConfig) -> Job:
    """A job never takes another run's place: its own `config` has the name that it got."""
    with writing("the job"), store_lock():
        config = config.model_copy(update={"name": unclaimed_name(config.name)})
        job = Job(home() / ".jobs" / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}", config)
        job._write(_STUDY, config.model_dump(mode="json"))
        job._write(_STATUS, asdict(JobStatus()))
        job._write(_PROCESS, _launch(job.folder))
    return job


def _launch(folder: Path) -> int:
    with (folder / _LOG).open("wb") as log:
        command = [sys.executable, "-m", __name__, str(folder)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    with suppress(psutil.Error):  # it is recognised by its command line, which appears a moment after it does
        while process.poll() is None and not psutil.Process(process.pid).cmdline():
            time.sleep(0.001)
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie
    return process.pid


def _work(job: Job) -> None:
    def report(status: Status) -> None:
        job._write(_STATUS, asdict(status))

    with suppress(psutil.Error):  # the app that started it should stay quick
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else 10)
    try:
        run_study(job.config, report=report)
    except Exception as error:
        unexpected = f"{type(error).__name__}: {error}\nThe details are in {job.folder / _LOG}."
        cause = str(error) if isinstance(error, UserError) else unexpected
        job._write(_STATUS, asdict(replace(job.status(), state="failed", remaining=None, error=cause)))
        raise
    job._write(_STATUS, asdict(JobStatus("done", "Finished", 1)))


if __name__ == "__main__":
    _work(Job.at(Path(sys.argv[1])))
