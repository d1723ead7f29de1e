"""An HTTP proxy on loopback that records what passes through it, and injects faults."""

import http.client
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    is_cut: bool = False
    has_length: bool = True


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    answered_bytes: int = 0


Forward = Callable[[Request], Answer]
Rule = Callable[[Request, Forward], Answer]


def refusal(status: int, code: str, detail: str = "") -> Answer:
    return Answer(status, f"<Error><Code>{code}</Code><Message>{detail}</Message></Error>".encode())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Proxy"

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.requests.append(request)
        answer = self.server.rule(request, self.server.forward)
        self.send_response_only(answer.status)
        length = {"content-length": str(len(answer.body))} if answer.has_length else {}
        for name, value in (length | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        body = b"" if self.command == "HEAD" else answer.body
        request.answered_bytes = len(body) // 2 if answer.is_cut else len(body)
        self.wfile.write(body[: request.answered_bytes])
        self.close_connection = answer.is_cut or not answer.has_length

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, upstream_port: int, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.upstream_port = upstream_port
        self.requests: list[Request] = []
        self.rule: Rule
        self.mend()
        self.one_at_a_time = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def mend(self) -> None:
        self.rule = lambda request, forward: forward(request)

    def forward(self, request: Request) -> Answer:
        # The server's objects are not safe to read from two threads.
        with self.one_at_a_time:
            connection = http.client.HTTPConnection("127.0.0.1", self.upstream_port)
            connection.request(request.method, request.path, request.body, request.headers)
            response = connection.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            answer = Answer(response.status, response.read(), headers)
            connection.close()
        for name in ["connection", "transfer-encoding"]:
            headers.pop(name, None)
        return answer

    def fetched(self, ending: str) -> list[Request]:
        return [it for it in self.requests if it.method == "GET" and it.path.split("?")[0].endswith(ending)]

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that has failed hangs up."""
