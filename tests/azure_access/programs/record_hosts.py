"""Runs `stint doctor` behind a proxy that lets nothing through, and prints the hosts that were asked for."""

import os
import socketserver
import subprocess
import threading

from azure_harness import is_loopback_only

hosts = set()


class Recorder(socketserver.StreamRequestHandler):
    def handle(self):
        hosts.add(self.rfile.readline().split()[1].decode())
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


assert is_loopback_only()
with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Recorder) as proxy:
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    env = os.environ | {"HTTPS_PROXY": f"http://127.0.0.1:{proxy.server_address[1]}"}
    try:
        subprocess.run(["stint", "doctor"], env=env, stdout=2)
    finally:
        subprocess.run(["stint", "controller", "stop"], env=env, stdout=2)
print(*sorted(hosts))
