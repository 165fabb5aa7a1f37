"""Downloads from the Hugging Face hub, with a loopback server in its place."""

import hashlib
import http.server
import json
import threading
import time

import pytest
from huggingface_hub import constants

from foundations import InputError
from foundations.models import gpt2
from foundations.storage import published

MODEL = "distilbert/distilgpt2"
CONFIG = {"model_type": "gpt2", "n_embd": 4, "n_layer": 1, "n_head": 2, "n_positions": 16}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Returns the statuses that the server gives before it serves, and the paths that it was asked for."""
    statuses, asked = [], []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(statuses.pop(0) if statuses else 200)
            self.send_header("X-Repo-Commit", published.REVISIONS[MODEL])
            self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{running.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield statuses, asked
        running.shutdown()


def test_fetch_outlasts_a_busy_hub_and_the_pinned_files_then_need_no_network(hub, command):
    statuses, asked = hub
    statuses += [429, 503, 429]
    status, output, _ = command("fetch", MODEL)
    assert status == 0 and f"{MODEL} is in" in output.out, output.err
    assert set(asked) == {f"/{MODEL}/resolve/{published.REVISIONS[MODEL]}/{name}" for name in published.FILES}
    asked.clear()
    assert published.published_file(MODEL, "model.safetensors").read_text() == "{}"
    assert not asked


@pytest.mark.parametrize(("status", "cause"), [(429, "429 Too Many Requests"), (404, "404 Not Found")])
def test_a_failed_download_names_the_file_and_the_reply(hub, status, cause):
    statuses, _ = hub
    statuses += [status] * 20
    with pytest.raises(InputError, match=f"config.json.*{cause}"):
        gpt2.read_gpt2(MODEL)


def test_a_name_on_the_hub_is_a_gpt2_if_its_config_says_so(hub, tmp_path, monkeypatch):
    _, asked = hub
    monkeypatch.chdir(tmp_path)
    assert not gpt2.is_gpt2("someone/gpt2")  # the server's config.json is empty
    published.published_file("someone/poet", "config.json").write_text(json.dumps(CONFIG))
    assert gpt2.is_gpt2("someone/poet")
    asked.clear()
    assert not gpt2.is_gpt2("runs/gpt2") and not gpt2.is_gpt2("mistyped") and not asked
    published.published_file("distilgpt2", "config.json")
    assert set(asked) == {f"/{MODEL}/resolve/{published.REVISIONS[MODEL]}/config.json"}
