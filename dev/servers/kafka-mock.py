"""librdkafka's mock cluster, with librdkafka's own client to fill it. kafka-mock.ts drives it over HTTP."""
import ctypes
import glob
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from confluent_kafka import Consumer, Producer, TopicPartition

host, port, brokers = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
library = ctypes.CDLL(glob.glob(f"{sys.prefix}/lib/librdkafka.*1*")[0])


def native(name, *args, gives=ctypes.c_int):
    function = getattr(library, f"rd_kafka_{name}")
    function.restype = gives
    result = function(*(arg.encode() if isinstance(arg, str) else arg for arg in args))
    return ctypes.c_void_p(result) if gives is ctypes.c_void_p else result


handle = native("new", 0, None, ctypes.create_string_buffer(512), 512, gives=ctypes.c_void_p)
cluster = native("mock_cluster_new", handle, brokers - 1, gives=ctypes.c_void_p)
# The mock counts from 1 but names broker 0 as its controller, which some clients insist on reaching.
native("mock_broker_add", cluster, 0)
first = native("mock_cluster_bootstraps", cluster, gives=ctypes.c_char_p).decode()
known = Producer({"bootstrap.servers": first}).list_topics(timeout=60).brokers
servers = ",".join(f"{known[id].host}:{known[id].port}" for id in sorted(known))


def produce(records):
    producer = Producer({"bootstrap.servers": servers, "linger.ms": 0})
    for topic, partition, count in records:
        for _ in range(count):
            producer.produce(topic, b"x", partition=partition)
    if producer.flush(60):
        raise TimeoutError("some records were not delivered")


def commit(group, offsets):
    consumer = Consumer({"bootstrap.servers": servers, "group.id": group, "enable.auto.commit": False})
    consumer.commit(offsets=[TopicPartition(*offset) for offset in offsets], asynchronous=False)
    consumer.close()


def requests():
    count = ctypes.c_size_t()
    found = native("mock_get_requests", cluster, ctypes.byref(count), gives=ctypes.c_void_p)
    if count.value:
        native("mock_request_destroy_array", found, count)
    return count.value


ACTIONS = {
    "servers": lambda: servers,
    "mock": lambda name, *args: native(f"mock_{name}", cluster, *args),
    "produce": produce,
    "commit": commit,
    "requests": requests,
}


class Control(BaseHTTPRequestHandler):
    def do_POST(self):
        action, *args = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            status, result = 200, ACTIONS[action](*args)
        except Exception as error:
            status, result = 500, str(error)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())


native("mock_start_request_tracking", cluster)
HTTPServer((host, port), Control).serve_forever()
