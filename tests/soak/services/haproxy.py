"""HAProxy as a rate limiter."""
from harness.clients import HOST
from harness.service import HttpService, Service
from harness.tools import Command


class StickTable(HttpService):
    """Ever-new clients fill a stick table up to its bound."""

    service = "haproxy"
    name = "haproxy-table"
    basis = "table_cnt."
    packages = ("haproxy",)
    requests_per_second = 30

    def configure(self) -> Command:
        (self.folder / "haproxy.cfg").write_text(f"""global
  maxconn 200
  nbthread 2
frontend api
  mode http
  timeout client 2m
  bind {HOST}:{self.port}
  stick-table type string len 256 size 9000 expire 1h store http_req_cnt,http_req_rate(10s)
  http-request track-sc0 req.hdr(authorization)
  http-request deny deny_status 429 if {{ sc_http_req_rate(0) gt 100 }}
  http-request return status 200 content-type text/plain lf-string "%[table_cnt]"
""")
        return ["/usr/sbin/haproxy", "-db", "-f", "haproxy.cfg"]

    def request(self, number: int) -> None:
        self.entries = int(self.http.ask("/", Authorization=self.random.randbytes(48).hex()))

    def levels(self) -> dict[str, float]:
        return {"entries": self.entries}


CASES: list[type[Service]] = [StickTable]
