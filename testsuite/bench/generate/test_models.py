"""The model track: the providers' real SDKs against a mock on loopback, which every request is sent to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-made-up-0123456789"
KEYS = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}
CODE = "```python\ndef add(self): pass\n```\n"


def openai_reply(text, is_cut_off=False):
    choice = {
        "message": {"role": "assistant", "content": text},
        "finish_reason": "length" if is_cut_off else "stop",
    }
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


def anthropic_reply(text, is_cut_off=False):
    content = [{"type": "thinking", "thinking": "Hm.", "signature": ""}, {"type": "text", "text": text}]
    usage = {"input_tokens": 100, "output_tokens": 7}
    return 200, {
        "content": content,
        "stop_reason": "max_tokens" if is_cut_off else "end_turn",
        "usage": usage,
    }


def refusal(status):
    return status, {"error": {"message": f"not with the key {KEY}"}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, str(self.headers), body))
        if not self.server.answers:
            self.rfile.read()  # until the client is ended
            return
        status, answer = self.server.answers.pop(0)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.answers = [], []
        mock.words = ["--base-url", f"http://127.0.0.1:{mock.server_port}", "--parallel", 1]
        threading.Thread(target=mock.serve_forever, args=[0.05]).start()
        yield mock
        mock.shutdown()


@pytest.mark.parametrize(
    "model, path, reply",
    [("small", "/chat/completions", openai_reply), ("claude-small", "/v1/messages", anthropic_reply)],
)
def test_each_outcome_of_a_provider(generate, server, model, path, reply):
    server.answers = [refusal(429), reply(CODE), reply(CODE[:-9], True), *[refusal(429)] * 5]
    words = [*server.words, "--model", model, "--samples", 3, "--temperature", 1, "--max-tokens", 50]
    done = generate(*words, env=KEYS, status=1)
    assert generate.stored("outcome") == ["answered", "cut_off", "rate_limited"]
    assert generate.mentions(KEY) == []
    assert "not with the key REDACTED" in done.stderr
    message = {"role": "user", "content": generate.stored("prompt")[0]}
    assert server.requests[0][::2] == (
        path,
        dict(model=model, messages=[message], temperature=1, max_tokens=50),
    )
    assert KEY in server.requests[0][1]

    server.answers, server.requests = [reply(CODE + "This works by", True)], []
    generate(*words, env=KEYS)
    assert len(server.requests) == 1
    assert generate.verdicts() == ["correct", "cut_off", "correct"]
    generator = generate.report()["generator"]
    assert (generator["name"], generator["input_tokens"], generator["output_tokens"]) == (model, 300, 21)


def test_a_refused_key_stops_the_run_at_once(generate, server):
    server.answers = [refusal(401)]
    done = generate(*server.words, "--model", "small", "--samples", 9, env=KEYS, status=1)
    assert "the generator cannot be used: Error code: 401" in done.stderr
    assert len(server.requests) == 1


def test_a_server_that_wants_no_key_and_never_answers(generate, server):
    generate(*server.words, "--model", "small", "--time-limit", 3, status=1)
    assert generate.stored("outcome") == ["timed_out"]


def test_a_missing_sdk_is_named(generate, server):
    (generate.home / "openai.py").write_text("raise ImportError")
    done = generate(*server.words, "--model", "small", env={"PYTHONPATH": generate.home}, status=1)
    assert "has no package 'openai'; install it, or tcc-kernel[generate]" in done.stderr
