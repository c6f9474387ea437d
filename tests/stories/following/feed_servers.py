"""Loopback web servers that publish feeds. Each address 127.0.0.N is a host of its own."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from xml.sax.saxutils import escape, quoteattr

RSS, HTML = "application/rss+xml", "text/html; charset=utf-8"


@dataclass
class Asked:
    target: str
    headers: Message

    @property
    def path(self):
        return urlsplit(self.target).path

    def __str__(self):
        return f"{self.target}\n{self.headers}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, asked = self.server, Asked(self.path, self.headers)
        site.asked.append(asked)
        site.routes.get(asked.path, reply(status=404))(self)

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """`site[path] = route`, where a route takes the request's handler and answers through it."""

    block_on_close = False

    def __init__(self, number=1):
        super().__init__((f"127.0.0.{number}", 0), Handler)
        self.routes, self.asked = {}, []
        self.closing = threading.Event()
        self.host, self.port = self.server_address
        self.url = f"http://{self.host}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_bind(self):
        """Without the lookup of the address's name."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def handle_error(self, *_):
        """Clients that give up leave broken pipes."""

    def __setitem__(self, path, route):
        self.routes[path] = route

    def publish(self, path, route):
        self[path] = route
        return self.url + path

    @property
    def paths(self):
        return [asked.path for asked in self.asked]

    def close(self):
        if not self.closing.is_set():
            self.closing.set()
            self.shutdown()
            self.server_close()


def reply(body=b"", status=200, headers=None, kind=RSS):
    content = body.encode() if isinstance(body, str) else body

    def route(handler):
        handler.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **(headers or {})}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(content)

    return route


def redirect(location, status=302):
    return reply(status=status, headers={"Location": location})


def conditional(body, etag):
    def route(handler):
        unchanged = handler.headers.get("If-None-Match") == etag
        (reply(status=304) if unchanged else reply(body, headers={"ETag": etag}))(handler)

    return route


def delayed(route, seconds):
    def late(handler):
        time.sleep(seconds)
        route(handler)

    return late


def silent(handler):
    handler.server.closing.wait()


def endless(opening, piece, pause=0.0):
    def route(handler):
        with suppress(OSError):
            handler.wfile.write(opening)
            while not handler.server.closing.wait(pause):
                handler.wfile.write(piece)

    return route


def item(title, link="", text="", date="", guid=""):
    fields = {"title": title, "link": link, "description": text, "pubDate": date, "guid": guid}
    return "<item>" + "".join(f"<{tag}>{escape(value)}</{tag}>" for tag, value in fields.items() if value) + "</item>"


def rss(*items, title="The Courier", head=""):
    channel = f"<title>{escape(title)}</title>{head}{''.join(items)}"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<rss version="2.0"><channel>{channel}</channel></rss>'


def page(title, *paragraphs, head=""):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    article = f"<article><h1>{title}</h1>{body}</article>"
    return reply(
        f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{article}</body></html>", kind=HTML
    )


def opml(*addresses):
    outlines = "".join(f"<outline text='Feed {n}' xmlUrl={quoteattr(url)}/>" for n, url in enumerate(addresses, 1))
    return f"<opml version='2.0'><body>{outlines}</body></opml>"


def follow_unasked(collection, folder, *addresses, **options):
    """Through an OPML file, so that the servers' logs hold only what polls ask."""
    (folder / "feeds.opml").write_text(opml(*addresses), encoding="utf-8")
    return collection.follow([folder / "feeds.opml"], **options)
