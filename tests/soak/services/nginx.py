"""nginx as a file server, judged by its one worker."""
import os
from pathlib import Path

from harness.clients import HOST
from harness.processes import descendants
from harness.service import HttpService, Service
from harness.tools import Command

CACHED = 3600
FILES = 12_000


class FileCache(HttpService):
    """Requests for many files fill open_file_cache up to its bound."""

    service = "nginx"
    name = "nginx-file-cache"
    basis = "The worker's open files."
    packages = ("nginx-light",)
    unprivileged = True

    @classmethod
    def prepare(cls, shared: Path) -> None:
        first = shared / "article-0.html"
        first.write_text("".join(f"<p>Paragraph {n}</p>\n" for n in range(100)))
        for number in range(1, FILES):
            os.link(first, shared / f"article-{number}.html")

    def configure(self) -> Command:
        (self.folder / "nginx.conf").write_text(f"""daemon off;
pid nginx.pid;
worker_rlimit_nofile {CACHED + 400};
events {{}}
http {{
  access_log off;
  gzip on;
  open_file_cache max={CACHED} inactive=1h;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  server {{ listen {HOST}:{self.port}; root "{self.shared}"; }}
}}
""")
        return ["/usr/sbin/nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def worker(self, server: int) -> int:
        # Once a request has been answered, the worker is there.
        self.request(0)
        self.pid = descendants(server)[-1]
        return self.pid

    def request(self, number: int) -> None:
        self.http.ask(f"/article-{self.random.randrange(FILES)}.html")

    def levels(self) -> dict[str, float]:
        return {"files": len(os.listdir(f"/proc/{self.pid}/fd"))}


CASES: list[type[Service]] = [FileCache]
