"""Sends the prompt on standard input to a model, and prints the answer as one JSON object.

It has an "outcome", and either the "reply" with its tokens, or a "message". A failure is "hopeless" if the
next request would fail in the same way.
"""

import argparse
import importlib
import json
import os
import sys
from typing import Any

RETRIES = 4
# The caller ends a request that takes too long. At a time-out of its own, an SDK would pay for another.
PATIENCE_SECONDS = 1e6
ANTHROPIC_MAX_TOKENS = 16384  # its API has no default
HOPELESS_STATUSES = (401, 402, 403, 404)

Answer = dict[str, Any]


def answered(text: str, is_cut_off: bool, input_tokens: int | None, output_tokens: int | None) -> Answer:
    tokens = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    return {"outcome": "cut_off" if is_cut_off else "answered", "reply": text, **tokens}


def ask_openai(sdk: Any, options: argparse.Namespace, request: dict[str, Any]) -> Answer:
    base_url = options.base_url or os.environ.get("OPENAI_BASE_URL")
    # A server of one's own seldom wants a key, but the SDK does.
    key = os.environ.get("OPENAI_API_KEY") or ("none" if base_url else None)
    client = sdk.OpenAI(base_url=base_url, api_key=key, max_retries=RETRIES, timeout=PATIENCE_SECONDS)
    if options.max_tokens:
        # OpenAI's newer models refuse the old name, and some other servers ignore the new one.
        is_openai = client.base_url.host.endswith(".openai.com")
        request["max_completion_tokens" if is_openai else "max_tokens"] = options.max_tokens
    completion = client.chat.completions.create(**request)
    choice, usage = completion.choices[0], completion.usage
    tokens = (usage.prompt_tokens, usage.completion_tokens) if usage else (None, None)
    return answered(choice.message.content or "", choice.finish_reason == "length", *tokens)


def ask_anthropic(sdk: Any, options: argparse.Namespace, request: dict[str, Any]) -> Answer:
    client = sdk.Anthropic(base_url=options.base_url, max_retries=RETRIES, timeout=PATIENCE_SECONDS)
    message = client.messages.create(max_tokens=options.max_tokens or ANTHROPIC_MAX_TOKENS, **request)
    text = "".join(block.text for block in message.content if block.type == "text")
    is_cut_off = message.stop_reason in ("max_tokens", "model_context_window_exceeded")
    return answered(text, is_cut_off, message.usage.input_tokens, message.usage.output_tokens)


PROVIDERS = {"openai": ask_openai, "anthropic": ask_anthropic}


def failed(message: str, is_hopeless: bool, outcome: str = "failed") -> Answer:
    return {"outcome": outcome, "message": message, "hopeless": is_hopeless}


def ask(options: argparse.Namespace, prompt: str) -> Answer:
    try:
        sdk = importlib.import_module(options.provider)
    except ImportError:
        advice = "install it, or tcc-kernel[generate]"
        return failed(f"{sys.executable} has no package '{options.provider}'; {advice}", True)
    request = {"model": options.model, "messages": [{"role": "user", "content": prompt}]}
    if options.temperature is not None:
        request["extra_body"] = {"temperature": options.temperature}
    try:
        return PROVIDERS[options.provider](sdk, options, request)
    except sdk.RateLimitError as error:
        return failed(str(error), False, "rate_limited")
    except sdk.APIStatusError as error:
        return failed(str(error), error.status_code in HOPELESS_STATUSES)
    except sdk.APIConnectionError as error:
        return failed(f"cannot reach the server: {error.__cause__ or error}", True)
    except Exception as error:  # no key, or a server that is not of this kind
        return failed(f"{type(error).__name__}: {error}", True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--provider", choices=PROVIDERS, required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--max-tokens", type=int)
    parser.add_argument("--temperature", type=float)
    print(json.dumps(ask(parser.parse_args(), sys.stdin.buffer.read().decode())))


if __name__ == "__main__":
    main()
