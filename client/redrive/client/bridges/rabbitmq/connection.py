"""Opens connections, and turns whatever ends one into an outage."""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pika
from pika.adapters.select_connection import IOLoop
from pika.adapters.utils.connection_workflow import (
    AMQPConnectionWorkflowFailed,
    AMQPConnectorException,
    AMQPConnectorPhaseErrorBase,
)
from pika.exceptions import AMQPError, ChannelClosedByBroker

from redrive.client.bridges.broker import BrokerOutage, BrokerRefusal
from redrive.client.bridges.rabbitmq.blocking import Connection
from redrive.client.bridges.rabbitmq.properties import keep_received_bytes

_CONNECTION_ERRORS = (AMQPError, AMQPConnectorException, OSError)
# pika guesses "probably authentication" for any hang-up while logging in; these are the real thing.
_LOGIN_REFUSED = re.compile(r"(?:ACCESS_REFUSED|NOT_ALLOWED) - [^\"]*")


def parameters_for(url: str) -> pika.URLParameters:
    """With amqps, pika always checks the certificate and the host's name."""
    scheme = url.partition("://")[0].lower()
    try:
        # A password with a bare / or # would be split up, and part of it taken for the host.
        if scheme not in ("amqp", "amqps") or re.search(r"://[^/?#]*[/?#].*@", url):
            raise ValueError
        parameters = pika.URLParameters(url)
    except (ValueError, TypeError, SyntaxError):
        # pika's own message may quote the password.
        raise ValueError(
            "the RabbitMQ URL is not valid; write amqp[s]://USER:PASSWORD@HOST:PORT/VHOST,"
            " with each part percent-encoded"
        ) from None
    # Past this limit pika hangs up, and one large message would then block all the others.
    parameters.max_inbound_message_body_size = parameters.MAX_INBOUND_MESSAGE_BODY_SIZE_LIMIT
    parameters.client_properties = {
        "connection_name": "redrive bridge",
        **(parameters.client_properties or {}),
    }
    return parameters


@contextmanager
def connect(parameters: pika.URLParameters) -> Iterator[Connection]:
    # pika logs whole frames, and a traceback for each try at a broker that is down.
    logging.getLogger("pika").setLevel(logging.CRITICAL)
    keep_received_bytes()
    try:
        with closing(IOLoop()) as loop, closing(Connection(loop, parameters)) as connection:
            yield connection
    except _CONNECTION_ERRORS as error:
        raise _outage(f"{parameters.host}:{parameters.port}", error) from error


def _outage(address: str, error: BaseException) -> BrokerOutage:
    # A failure to connect comes wrapped, first in the list of tries and then in its phase.
    if error.args and isinstance(error.args[0], AMQPConnectionWorkflowFailed):
        error = error.args[0]
    if isinstance(error, AMQPConnectionWorkflowFailed):
        error = error.exceptions[-1]
    if isinstance(error, AMQPConnectorPhaseErrorBase):
        error = error.exception
    if isinstance(error, ChannelClosedByBroker):
        return BrokerRefusal(f"{address}: {error.reply_text}")
    if isinstance(error, ssl.SSLCertVerificationError):
        return BrokerRefusal(f"{address}: its certificate is not trusted: {error.verify_message}")
    if refusal := _LOGIN_REFUSED.search(repr(error)):
        return BrokerRefusal(f"{address}: {refusal[0]}")
    return BrokerOutage(f"{address}: {str(error) or type(error).__name__}")
