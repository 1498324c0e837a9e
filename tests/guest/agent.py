#!/usr/bin/python3 -IS
"""
Runs in the guest, and runs commands for the host. Requests and replies are lines of JSON on a virtio port.

QEMU's own agent has to be polled, and logs each poll, which under emulation costs more than the commands do.
"""
import base64
import glob
import json
import os
import subprocess
import threading
import time

replying = threading.Lock()


def serve(port, request):
    result = subprocess.run(["/bin/bash", "-eo", "pipefail", "-c", request["command"]], capture_output=True,
                            input=base64.b64decode(request["input"]))
    reply = {"id": request["id"], "status": result.returncode, "stdout": result.stdout.decode(errors="surrogateescape"),
             "stderr": result.stderr.decode(errors="surrogateescape")}
    unsent = b"\n" + json.dumps(reply).encode() + b"\n"
    with replying:
        while unsent:
            unsent = unsent[os.write(port, unsent):]


def main():
    while not (paths := glob.glob("/dev/vport*")):
        time.sleep(0.1)
    port = os.open(paths[0], os.O_RDWR)

    for line in iter(open(port, "rb").readline, None):
        if not line:  # The host is not connected.
            time.sleep(0.2)
        try:
            threading.Thread(target=serve, args=(port, json.loads(line))).start()
        except ValueError:  # What is left of an interrupted request.
            pass


if __name__ == "__main__":
    main()
