"""Downloads, from a server on loopback that stands in for a mirror or a proxy."""

import contextlib
import http.server
import io
import os
import pty
import queue
import shutil
import signal
import socket
import ssl
import subprocess
import threading
import zipfile
from pathlib import Path

import numpy as np
from files import info, write
from harness import GNNRUN, Skip, assert_says, gnnrun, main, shared_file, table, test


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file.getvalue()


TINY = {"T/T_A.txt": "1, 2\n", "T/T_graph_indicator.txt": "1\n1\n2\n"}
PARTS = {
    f"/planetoid/pubmed/ind.pubmed.{part}": b"{}"
    for part in ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index")
}


def settings(**more):
    kept = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    return kept | {"GNNRUN_DATA": "data"} | more


@contextlib.contextmanager
def server(pages, is_secure=False):
    """A page is bytes, a path to redirect to, or a function of the handler."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            page = pages.get(self.path)
            if callable(page):
                return page(self)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            body = page if isinstance(page, bytes) else b""
            self.send_header("Content-Length", str(len(body)))
            if isinstance(page, str):
                self.send_header("Location", page)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        if is_secure:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain("own.pem", "key.pem")
            running.socket = context.wrap_socket(running.socket, server_side=True)
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        try:
            yield f"http{'s' * is_secure}://127.0.0.1:{running.server_port}", asked
        finally:
            running.shutdown()


def stored():
    return sorted(str(path) for path in Path("data").rglob("*") if path.is_file())


def half_a_file(handler):
    handler.send_response(200)
    handler.send_header("Content-Length", "1000")
    handler.end_headers()
    handler.wfile.write(b"PK" * 250)


def answer(status, before=lambda: None):
    def page(handler):
        before()
        handler.send_response(status)
        handler.end_headers()
        handler.wfile.write(zipped(TINY))

    return page


@test
def the_first_use_downloads_and_the_second_does_not():
    with server({"/tu/T.zip": "/moved", "/moved": zipped(TINY)}) as (address, asked):
        for _ in range(2):
            assert info("tu/T", env=settings(GNNRUN_MIRROR=address))["graphs"] == 2
        done = gnnrun("fetch", "tu/T", env=settings(GNNRUN_MIRROR=address))
    assert asked == ["/tu/T.zip", "/moved"]
    assert stored() == ["data/tu/T.zip"] == done.stdout.split()


@test
def offline_uses_only_what_is_there():
    with server({"/tu/T.zip": zipped(TINY)}) as (address, asked):
        env = settings(GNNRUN_MIRROR=address)
        assert_says(gnnrun("info", "tu/T", "--offline", env=env, status=1).stderr, "--offline")
        assert not asked
        gnnrun("fetch", "tu/T", env=env)
        assert info("tu/T", "--offline", env=env)["graphs"] == 2


@test
def the_cache_is_xdgs():
    np.savez("a.npz", edges=[[0, 7649]], node_labels=np.zeros(7650, int))
    with server({"/amazon/amazon_electronics_photo.npz": Path("a.npz").read_bytes()}) as (at, _):
        env = settings(GNNRUN_MIRROR=at + "/", GNNRUN_DATA="", XDG_CACHE_HOME="data")
        assert info("Amazon/Photo", env=env)["edges"] == 2
    assert stored() == ["data/gnnrun/amazon/amazon_electronics_photo.npz"]


@test
def a_name_is_prepared_as_published_and_a_path_is_not():
    starts = np.r_[0, np.full(7650, 2)]
    parts = {"indptr": starts, "indices": [0, 1], "data": [3.0, 4.0], "shape": [7650, 7650]}
    arrays = {f"{m}_{name}": part for m in ("adj", "attr") for name, part in parts.items()}
    write({"amazon/amazon_electronics_photo.npz": arrays | {"attr_shape": [7650, 2]}}, "data")
    gnnrun("convert", "amazon/photo", "a.npz", "--offline", env=settings())
    gnnrun("convert", stored()[0], "b.npz")
    named, plain = np.load("a.npz"), np.load("b.npz")
    assert named["edge_index"].tolist() == [[0, 1], [1, 0]] and named["x"][0].tolist() == [1, 1]
    assert plain["edge_index"].tolist() == [[0, 0], [0, 1]] and plain["x"][0].tolist() == [3, 4]


@test
def a_proxy_is_honoured():
    pages = {}
    with server({}) as (mirror, direct), server(pages) as (proxy, _):
        pages[f"{mirror}/tu/T.zip"] = zipped(TINY)
        gnnrun("fetch", "tu/T", env=settings(GNNRUN_MIRROR=mirror, http_proxy=proxy))
    assert not direct and stored() == ["data/tu/T.zip"]


@table(
    {
        "not found": ("tu/T", {}, "404"),
        "JSON": ("tu/T", {"/tu/T.zip": b'{"error": "rate limit"}'}, "does not open"),
        "a page with a mark": ("tu/T", {"/tu/T.zip": b"\xef\xbb\xbf<html>"}, "cannot download"),
        "a cut archive": ("tu/T", {"/tu/T.zip": zipped(TINY)[:-30]}, "does not open"),
        "another archive": ("tu/U", {"/tu/U.zip": zipped(TINY)}, "another dataset: T"),
        "a list of edges": ("tu/T", {"/tu/T.zip": b"0 1\n"}, "cannot download"),
        "another graph": ("ogb/ogbn-arxiv", {"/ogb/arxiv.zip": zipped(TINY)}, "not 169343"),
        "parts without checksums": ("planetoid/pubmed", PARTS, "does not open"),
        "a circle": ("tu/T", {"/tu/T.zip": "/tu/T.zip"}, "redirects"),
        "a redirection to a file": ("tu/T", {"/tu/T.zip": "file:///no/such/T.zip"}, "not https"),
        "a part": ("tu/T", {"/tu/T.zip": answer(206)}, "answered 206"),
        "a redirection to nowhere": ("tu/T", {"/tu/T.zip": answer(302)}, "answered 302"),
        "a login page": ("tu/T", {"/tu/T.zip": b"<html>"}, "web page"),
        "another file": ("planetoid/cora", {"/planetoid/cora/ind.cora.x": b"\x80\x02"}, "SHA-256"),
    }
)
def a_failed_download_leaves_nothing(name, pages, cause):
    with server(pages) as (address, _):
        said = gnnrun("fetch", name, status=1, env=settings(GNNRUN_MIRROR=address)).stderr
    assert_says(said, cause)
    assert not stored() and not list(Path("data").rglob(".partial*"))


def busy(handler):
    handler.send_response(503)
    handler.send_header("Retry-After", "1")
    handler.end_headers()


@table({"a busy server": (busy,), "a cut": (half_a_file,)})
def a_passing_failure_is_tried_again(failure):
    turns = iter([failure, answer(200)])
    with server({"/tu/T.zip": lambda handler: next(turns)(handler)}) as (address, _):
        assert info("tu/T", env=settings(GNNRUN_MIRROR=address))["graphs"] == 2


@test
def a_lasting_failure_is_tried_three_times_and_a_missing_file_once():
    with server({"/tu/T.zip": busy}) as (address, asked):
        for name in ("tu/T", "tu/U"):
            gnnrun("fetch", name, status=1, env=settings(GNNRUN_MIRROR=address))
    assert asked == ["/tu/T.zip"] * 3 + ["/tu/U.zip"] and not stored()


@test
def no_redirection_leads_from_https_to_http():
    if not shutil.which("openssl"):
        raise Skip("openssl is not installed")
    own = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", *own.split(), "-keyout", "key.pem", "-out", "own.pem"]
    subprocess.run(command, check=True, capture_output=True)
    pages = {"/tu/T.zip": "/moved", "/moved": zipped(TINY)}
    with server(pages) as (plain, asked), server(secure_pages := dict(pages), True) as (secure, _):
        secure_pages["/tu/U.zip"] = f"{plain}/moved"
        pages["/tu/V.zip"] = f"{secure}/tu/U.zip"
        for mirror, name in ((secure, "tu/U"), (plain, "tu/V")):
            env = settings(GNNRUN_MIRROR=mirror, SSL_CERT_FILE="own.pem")
            assert_says(gnnrun("fetch", name, status=1, env=env).stderr, "not https")
        gnnrun("fetch", "tu/T", env=settings(GNNRUN_MIRROR=secure, SSL_CERT_FILE="own.pem"))
    assert asked == ["/tu/V.zip"]


@test
def a_bad_file_that_is_in_the_cache_already_is_named():
    write({"T.zip": zipped(TINY)[:-30]}, "data/tu")
    assert_says(gnnrun("info", "tu/T", status=1, env=settings()).stderr, "data/tu/T.zip", "delete")


@test
def the_publishers_checksums_pass():
    folder = shared_file("planetoid/citeseer")
    pages = {f"/planetoid/citeseer/{path.name}": path.read_bytes() for path in folder.iterdir()}
    with server(pages) as (address, asked):
        assert info("planetoid/CiteSeer", env=settings(GNNRUN_MIRROR=address))["nodes"] == 3327
    assert sorted(asked) == sorted(pages)


@test
def offline_it_names_the_address_and_the_folder():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = settings(GNNRUN_MIRROR=f"http://127.0.0.1:{closed.getsockname()[1]}")
        said = gnnrun("info", "tu/T", status=1, env=env).stderr
        assert_says(said, "https://www.chrsmrrs.com/graphkerneldatasets/T.zip", "in data/tu")
        write(TINY, "data/tu")
        assert info("tu/T", env=env)["graphs"] == 2
        assert_says(gnnrun("fetch", "planetoid/kora", status=1, env=env).stderr, "planetoid/cora")


@test
def a_mirror_may_be_a_folder():
    write({"tu/T.zip": zipped(TINY)}, "mirror")
    assert (
        info("tu/T", env=settings(GNNRUN_MIRROR=Path("mirror").resolve().as_uri()))["graphs"] == 2
    )


@test
def a_signal_that_is_ignored_stops_no_download():
    started = queue.Queue()
    page = answer(200, lambda: started.get().send_signal(signal.SIGINT))
    with server({"/tu/T.zip": page}) as (at, _):
        command = ["sh", "-c", 'trap "" INT; exec "$0" fetch tu/T >/dev/null 2>&1', GNNRUN]
        child = subprocess.Popen(command, env=settings(GNNRUN_MIRROR=at))
        started.put(child)
        assert child.wait() == 0
    assert stored() == ["data/tu/T.zip"]


@test
def a_terminal_gets_a_bar_and_an_interruption_leaves_nothing():
    done = threading.Event()
    with server({"/tu/T.zip": lambda handler: (half_a_file(handler), done.wait(60))}) as (at, _):
        screen, terminal = pty.openpty()
        command = [GNNRUN, "fetch", "tu/T"]
        child = subprocess.Popen(command, stderr=terminal, env=settings(GNNRUN_MIRROR=at))
        os.close(terminal)
        shown = b""
        while b"T.zip [" + b"=" * 15 + b" " not in shown:
            shown += os.read(screen, 1000)
        child.send_signal(signal.SIGTERM)
        assert child.wait() == -signal.SIGTERM
        done.set()
    assert not stored()


main()
