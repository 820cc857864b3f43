"""Overwrites a note through the HTTP API, then takes that back. Needs only Python's standard library."""

import json
import os
import sys
import urllib.error
import urllib.request
import uuid

URL = os.environ.get("TAKEBACK_URL", "http://127.0.0.1:7244")
TOKEN = os.environ.get("TAKEBACK_TOKEN") or sys.exit("Set TAKEBACK_TOKEN; `takeback token --agent NAME` mints one.")
# The API is on this machine, so the token goes through no proxy.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def api(method, path, **body):
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers, method=method)
    try:
        with opener.open(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as failure:
        sys.exit("{code}: {message} {next}".format(**json.load(failure)["error"]))
    except urllib.error.URLError as failure:
        sys.exit(f"{URL} cannot be reached ({failure.reason}). Run `takeback serve`.")


saga = f"/sagas/chat-{uuid.uuid4().hex[:8]}"
api("PUT", saga)

for content in ["Ship on Friday", "Cancel the launch"]:
    args = {"path": "plan.txt", "content": content}
    print(api("POST", f"{saga}/calls", tool="files.write", args=args, callId=str(uuid.uuid4()))["message"])

# What a model sends when the user says "undo that".
print(api("POST", f"{saga}/tool-calls", name="undo_last_action", args="{}", callId="call_1")["message"])

note = api("POST", f"{saga}/calls", tool="files.read", args={"path": "plan.txt"})
print("The note says:", note["result"]["content"])
