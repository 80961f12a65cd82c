"""librdkafka's mock cluster, with one broker on loopback. Python has no binding for its controls.

It keeps about 5 MB a partition, cannot create or describe a topic's settings, lists no group's
members, and gives aborted records to every reader.
"""

import ctypes
import socket
from pathlib import Path

import confluent_kafka

from tests.support.proxy import Proxy

PRODUCE, OFFSET_COMMIT, OFFSET_FETCH = 0, 8, 9

# The extension module's symbols include those of the librdkafka that it is linked to.
_library = ctypes.CDLL(str(Path(confluent_kafka.cimpl.__file__)))


def _call(name, *arguments, returns=ctypes.c_int):
    function = getattr(_library, f"rd_kafka_{name}")
    function.restype = returns
    result = function(*(each.encode() if isinstance(each, str) else each for each in arguments))
    return ctypes.c_void_p(result) if returns is ctypes.c_void_p else result


class _BridgeProxy(Proxy):
    """Every client must use the address that the broker advertises, so this goes by client id."""

    lets_bridges_in = True

    def verify_request(self, request, address):
        return self.lets_bridges_in or b"redrive-bridge" not in request.recv(100, socket.MSG_PEEK)


class MockCluster:
    def __enter__(self):
        size, pointer = ctypes.c_size_t, ctypes.c_void_p
        settings = _call("conf_new", returns=pointer)
        _call("conf_set", settings, "log_level", "0", None, size(0))
        self._owner = _call("new", 0, settings, None, size(0), returns=pointer)
        self._mock = _call("mock_cluster_new", self._owner, 1, returns=pointer)
        host, port = self._do("cluster_bootstraps", returns=ctypes.c_char_p).decode().split(":")
        self._proxy = _BridgeProxy(host, int(port)).__enter__()
        self.address = f"127.0.0.1:{self._proxy.port}"
        self._do("broker_set_host_port", 1, "127.0.0.1", self._proxy.port)
        self._do("set_controller_id", 1)
        self._do("group_initial_rebalance_delay_ms", 0)
        return self

    def __exit__(self, *exception):
        self._proxy.__exit__()
        self._do("cluster_destroy")
        _call("destroy", self._owner)

    def create(self, topic, partitions):
        assert self._do("topic_create", topic, partitions, 1) == 0

    def delete(self, topic):
        assert self._do("topic_delete", topic) == 0

    def answer(self, request, *errors):
        """The next requests of that sort get these errors in turn. 0 lets one through."""
        codes = (ctypes.c_int * len(errors))(*errors)
        self._do("push_request_errors_array", request, ctypes.c_size_t(len(errors)), codes)

    def refuse(self, topic, error):
        """Whoever asks about the topic gets this error. 0 ends that."""
        self._do("topic_set_error", topic, error)

    def cut_off_bridges(self):
        self._proxy.lets_bridges_in = False
        self._proxy.cut()

    def mend(self):
        self._proxy.lets_bridges_in = True
        for request in (PRODUCE, OFFSET_COMMIT, OFFSET_FETCH):
            self._do("clear_request_errors", request)

    def _do(self, name, *arguments, **options):
        return _call(f"mock_{name}", self._mock, *arguments, **options)
