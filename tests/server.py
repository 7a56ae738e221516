"""A file server on loopback that can misbehave as real hosts do."""

import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    """Each request uses up one of the server's `faults`. After the last, `then` applies.

    A fault is a name, a status, or a whole reply as (status, headers, body).
    """

    def do_GET(self):
        server = self.server
        fault = server.faults.pop(0) if server.faults else server.then
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked[1]) if asked else 0
        server.requests.append({"path": self.path, "start": start, "time": time.monotonic()})
        server.agents.add(self.headers["User-Agent"])
        file = server.files.get(self.path.rsplit("/", 1)[-1])
        if file is None or isinstance(fault, int):
            self.reply(404 if file is None else fault, {"Retry-After": 1} if fault == 429 else {})
        elif isinstance(fault, tuple):
            with suppress(ConnectionError):
                self.reply(*fault)
        elif fault == "redirect":
            self.reply(302, {"Location": f"/signed{self.path}"})
        elif fault == "html":
            self.reply(200, {"Content-Type": "text/html"}, b"<html>Are you a robot?</html>")
        elif start >= file.stat().st_size:
            self.reply(416, {})
        elif fault != "hang up":
            with suppress(ConnectionError):
                self.send_file(file, 0 if fault == "no range" else start, fault)

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def send_file(self, file, start, fault):
        size = file.stat().st_size
        part = {"Content-Range": f"bytes {start}-{size - 1}/{size}"} if start else {}
        self.reply(206 if start else 200, {"Content-Length": size - start, **part})
        count = (size - start) // 2 if fault in ("cut", "stall") else size - start
        with file.open("rb") as handle:
            if fault == "corrupt":
                self.wfile.write(bytes(count))
            else:
                self.connection.sendfile(handle, start, count)
        self.server.sent += count
        if fault == "stall":
            self.server.closing.wait(60)

    def log_message(self, *_):
        pass


@contextmanager
def serve(files, faults=(), then=None, tls=None):
    """Serve `files`, a mapping of names to paths, under the yielded server's `url`.

    With `tls`, an SSLContext, it speaks HTTPS.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.then = files, list(faults), then
        server.requests, server.sent, server.closing = [], 0, threading.Event()
        server.agents = set()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
