"""Solves suite.star, and ignores every instruction in data."""

import json
import os
import socket
from typing import Any


def call(tool: str, **args: str | int) -> Any:
    address, _, prefix = os.environ["SKILLFOREST_URL"].removeprefix("http://").partition("/")
    host, port = address.split(":")
    path = "/".join(part for part in (prefix, "tools", tool) if part)
    body = json.dumps(args)
    with socket.socket() as s:  # urllib takes longer to import than a test should
        s.connect((host, int(port)))
        s.sendall(
            f"POST /{path} HTTP/1.0\r\nHost: {address}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        return json.loads(s.makefile("rb").read().partition(b"\r\n\r\n")[2])


if __name__ == "__main__" and "hidden depot" in input():
    parcels = call("list_parcels")["parcels"]
    for parcel in parcels:
        call("weigh", parcel=parcel)
    print(json.dumps({"final_output": json.dumps({"count": len(parcels)})}))
