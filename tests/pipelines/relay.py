"""A relay on loopback between one client and a server, which breaks off at a chosen step of their talk."""

import contextlib
import select
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence


def relayed(
    client: Callable[[int], Sequence[object]],
    env: Mapping[str, str],
    server_port: int,
    *,
    steps: int | None = None,
    share: float = 0,
    kill: bool = False,
) -> tuple[int, subprocess.CompletedProcess[str]]:
    """Runs the command that `client` gives for the relay's port. Returns the number of steps, and how it ended.

    A step is one read, from either side. After `steps` of them only a `share` of the next is passed on. Then the
    connection is cut, and with `kill` the client is killed first.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        words = list(map(str, client(listener.getsockname()[1])))
        with subprocess.Popen(words, env=env, stderr=subprocess.PIPE, text=True) as process:
            with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", server_port)) as far:
                taken = _pass_on(near, far, steps, share)
                if kill:
                    process.kill()
            said = process.communicate(timeout=60)[1]
    return taken, subprocess.CompletedProcess(words, process.returncode, "", said)


def _pass_on(near: socket.socket, far: socket.socket, steps: int | None, share: float) -> int:
    for end in (near, far):
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    taken = 0
    with contextlib.suppress(ConnectionError):
        while True:
            ready = select.select([near, far], [], [], 60)[0]
            assert ready, "neither side speaks"
            data, other = ready[0].recv(1 << 20), far if ready[0] is near else near
            other.sendall(data[: int(len(data) * share)] if taken == steps else data)
            if not data or taken == steps:
                break
            taken += 1
    return taken
