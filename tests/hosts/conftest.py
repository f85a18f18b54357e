import signal
import subprocess

import pytest

from tests.hosts.support import PATIENCE_SECONDS


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def no_host(monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "DISCOVERY_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def patient_gateway(monkeypatch):
    """On a busy machine a server can take longer to start than a gateway waits for it."""
    monkeypatch.setattr("discovery.integrations.mcp.upstream.WAIT_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr("discovery.integrations.mcp.gateway.WAIT_SECONDS", PATIENCE_SECONDS)


@pytest.fixture
def skills(tmp_path, write_skill):
    folder = tmp_path / "skills"
    write_skill(folder, "pdf-forms", "Fill in and merge PDF forms.", "Use pypdf to fill each field.")
    write_skill(folder, "helm-deploy", "Deploy a Helm chart to a Kubernetes cluster.", "Run helm upgrade --install.")
    write_skill(folder, "sql-review", "Review SQL migrations for locks.", "Never lock a large table.", globs=["*.sql"])
    return folder


@pytest.fixture
def spawn():
    """Start processes that are killed when the test ends."""
    processes = []

    def start(command, **options):
        # A shell's background jobs ignore SIGINT, and their children inherit that.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        processes.append(subprocess.Popen([str(word) for word in command], text=True, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
