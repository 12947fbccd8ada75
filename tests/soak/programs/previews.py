"""Decodes images with a C library, and caches the results. Takes a port and the library."""
import ctypes
import functools
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

codec = ctypes.CDLL(sys.argv[2])
codec.codec_decode.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t]
codec.codec_decode.restype = ctypes.c_long


@functools.lru_cache(maxsize=2400)
def preview(image: bytes) -> bytes:
    pixels = ctypes.create_string_buffer(16384)
    count = codec.codec_decode(image, len(image), pixels, len(pixels))
    if count < 0:
        raise ValueError("corrupt image")
    return ctypes.string_at(pixels, count)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.reply(200, str(preview.cache_info().currsize).encode())

    def do_POST(self) -> None:
        try:
            self.reply(200, preview(self.rfile.read(int(self.headers["Content-Length"]))))
        except ValueError as error:
            self.reply(422, str(error).encode())

    def reply(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
