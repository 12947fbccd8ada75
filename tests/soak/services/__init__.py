"""The cases, in two halves that each fit on a small machine."""
from harness.service import Service
from services import (haproxy, mariadb, memcached, netty, nginx, node, postgres, python, redis,
                      rocksdb, tomcat)

HALVES: dict[str, list[type[Service]]] = {
    "first": [*postgres.CASES, *redis.CASES, *node.CASES, *tomcat.CASES, *haproxy.CASES],
    "second": [*mariadb.CASES, *nginx.CASES, *memcached.CASES, *python.CASES, *rocksdb.CASES,
               *netty.CASES, *redis.LINKED_CASES],
}
