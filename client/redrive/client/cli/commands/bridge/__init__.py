"""`redrive bridge`: runs a bridge to a broker until it is told to stop."""

from redrive.client.cli.command import group
from redrive.client.cli.commands.bridge.celery import celery
from redrive.client.cli.commands.bridge.kafka import kafka
from redrive.client.cli.commands.bridge.rabbitmq import rabbitmq
from redrive.client.cli.commands.bridge.sqs import sqs

app = group("Bring in a broker's dead letters, and send redriven ones back.")
app.command()(rabbitmq)
app.command()(sqs)
app.command()(celery)
app.command()(kafka)
