"""Tomcat 10 with a small shop."""
import re
import shutil
import time
from collections import deque
from pathlib import Path

from harness.clients import HOST, Http, PatientHttp
from harness.service import HttpService, Service
from harness.tools import PROGRAMS, Command, class_path, compile_java, jdk
from harness.truth import Leak

HOME = Path("/usr/share/tomcat10")
# zlib asks for four buffers of 64 KiB and its state, and the JDK for the z_stream.
DEFLATER_BYTES = 4 * 65536 + 5952 + 112
ENTITIES = 45
RAMP_SECONDS = 300
SLOW_SECONDS = 8


def write_entities(folder: Path) -> list[Path]:
    """Gives the shop as many classes as a small application has."""
    members = "".join(f"private String field{n}; public String getField{n}() {{ return field{n}; }}"
                      f"public void setField{n}(String value) {{ field{n} = value; }}\n"
                      for n in range(12))
    sources = [folder / f"Entity{number}.java" for number in range(ENTITIES)]
    for source in sources:
        source.write_text(f"package shop; public class {source.stem} {{\n{members}}}\n")
    return sources


class Steady(HttpService):
    """A JSP and an export are served with gzip."""

    service = "tomcat"
    name = "tomcat-steady"
    basis = "The JVM's metaspace and code cache, by its own counters."
    packages = ("tomcat10",)
    requests_per_second = 10
    # The compiler never quite stops.
    slack = 0.05
    options: tuple[str, ...] = ()

    @classmethod
    def prepare(cls, shared: Path) -> None:
        sources = [*(PROGRAMS / "shop").glob("*.java"), *write_entities(shared)]
        compile_java(sources, [HOME / "lib/servlet-api.jar"], shared / "ROOT/WEB-INF/classes")
        shutil.copy(PROGRAMS / "shop/web.xml", shared / "ROOT/WEB-INF")
        shutil.copy(PROGRAMS / "shop/index.jsp", shared / "ROOT")

    def configure(self) -> Command:
        shutil.copytree(self.shared / "ROOT", self.folder / "webapps/ROOT")
        shutil.copytree(HOME / "etc", self.folder / "conf")
        (self.folder / "temp").mkdir()
        (self.folder / "conf/server.xml").write_text(f"""<Server port="-1">
  <Listener className="org.apache.catalina.core.JreMemoryLeakPreventionListener"/>
  <Listener className="org.apache.catalina.core.ThreadLocalLeakPreventionListener"/>
  <Service name="Catalina">
    <Connector address="{HOST}" port="{self.port}" compression="on" bindOnInit="false"/>
    <Engine name="Catalina" defaultHost="localhost" backgroundProcessorDelay="2">
      <Host name="localhost" appBase="webapps"/>
    </Engine>
  </Service>
</Server>
""")
        opened = ("java.base/java.lang", "java.base/java.io", "java.base/java.util",
                  "java.base/java.util.concurrent", "java.rmi/sun.rmi.transport")
        return [jdk() / "bin/java", "-Xms64m", "-Xmx64m", *self.options,
                *(f"--add-opens={package}=ALL-UNNAMED" for package in opened),
                f"-Dcatalina.home={HOME}", f"-Dcatalina.base={self.folder}",
                f"-Djava.io.tmpdir={self.folder}/temp",
                "-cp", class_path([HOME / "bin/bootstrap.jar", HOME / "bin/tomcat-juli.jar"]),
                "org.apache.catalina.startup.Bootstrap", "start"]

    def connect(self) -> None:
        super().connect()
        # Compiling the JSP is part of starting.
        self.http.ask("/index.jsp")

    def request(self, number: int) -> None:
        path = "/index.jsp" if number % 3 else "/export"
        self.http.ask(f"{path}?page={self.random.randrange(100)}")

    def levels(self) -> dict[str, float]:
        return {"non-heap": int(self.http.ask("/status/non-heap"))}


class Ramp(Steady):
    """Slow exports rise for five minutes to 80 at once, each with a thread and a GZIP stream."""

    name = "tomcat-ramp"
    basis = "The load's arithmetic, and the JVM's metaspace and code cache."

    def connect(self) -> None:
        super().connect()
        self.share = self.credit = 0.0
        self.waiting: deque[tuple[float, Http]] = deque()
        self.cleanup.callback(self.hang_up)

    def hang_up(self) -> None:
        for _, client in self.waiting:
            client.close()

    def request(self, number: int) -> None:
        if number % 2 == 0:
            super().request(number)
        self.share = min(1, number / self.requests_per_second / RAMP_SECONDS)
        self.credit += self.share
        if self.credit >= 1:
            self.credit -= 1
            client = Http(self.port)
            client.send(f"/export?wait={SLOW_SECONDS}")
            self.waiting.append((time.monotonic() + SLOW_SECONDS + 1, client))
        while self.waiting and self.waiting[0][0] < time.monotonic():
            self.waiting[0][1].receive()
            self.waiting.popleft()[1].close()

    def levels(self) -> dict[str, float]:
        return super().levels() | {"traffic": self.share}


class Redeploy(Steady):
    """The shop is redeployed four times a minute, and collections unload the old ones."""

    name = "tomcat-redeploy"
    client = PatientHttp
    # With the default of 40, the first old deployments would wait far longer to be unloaded.
    options: tuple[str, ...] = ("-XX:MinMetaspaceFreeRatio=15",)

    def request(self, number: int) -> None:
        super().request(number)
        if number % (15 * self.requests_per_second) == 0:
            (self.folder / "webapps/ROOT/WEB-INF/web.xml").touch()


class Gzip(Steady):
    """Four exports a minute are cancelled, and their GZIP streams stay in a map."""

    name = "tomcat-gzip"
    basis = f"The cancelled exports, at {DEFLATER_BYTES} bytes for each Deflater."
    leak = Leak("unclosed", culprit="Export.pack", member="Export.pack")

    def request(self, number: int) -> None:
        super().request(number)
        if number % (15 * self.requests_per_second) == 0:
            self.http.ask("/export?cancel=1", status=409)
            self.leaked += DEFLATER_BYTES


class Hook(Redeploy):
    """Each deployment adds a shutdown hook, which pins its class loader."""

    name = "tomcat-hook"
    basis = ("The redeployments, times the metaspace that VM.metaspace says is committed for "
             "the shop's loader.")
    leak = Leak("grows", culprit="Startup.contextInitialized", member="metaspace")
    options = (*Redeploy.options, "-Dshop.flushOnExit=true")

    def connect(self) -> None:
        super().connect()
        self.http.ask("/export")
        pattern = rb"(?s)WebappClassLoader.*?Both:.*?(\d+) bytes \([^)]*\) committed"
        self.loader_bytes = int(re.findall(pattern, self.http.ask("/status/loaders"))[0])

    def leaked_bytes(self) -> int:
        return self.loader_bytes * int(self.http.ask("/status/deployments"))


CASES: list[type[Service]] = [Steady, Ramp, Redeploy, Gzip, Hook]
