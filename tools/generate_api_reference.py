"""Writes docs/api.md from the comments in the .proto files. With --check it only compares."""

import sys
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "api.md"
INTRODUCTION = """\
# API reference

Package `redrive.v1`. Generated from the [.proto files](../proto/redrive/v1) by `make proto`.
"""

Place = tuple[int, ...]


class Reference:
    """One .proto file as Markdown. A place is protobuf's path of field numbers to a declaration."""

    def __init__(self, file: FileDescriptorProto) -> None:
        self.file = file
        self.comments = {
            tuple(location.path): " ".join(location.leading_comments.split()).replace("|", r"\|")
            for location in file.source_code_info.location
            if location.leading_comments
        }

    def services(self) -> Iterator[str]:
        for index, service in enumerate(self.file.service):
            place = (self.file.SERVICE_FIELD_NUMBER, index)
            yield f"\n## {service.name}\n\n{self.comments[place]}\n"
            yield "| RPC | Response | What it does |\n|---|---|---|"
            for number, method in enumerate(service.method):
                request = link(method.input_type, method.name)
                response = "stream of " * method.server_streaming + link(method.output_type)
                comment = self.comments[*place, service.METHOD_FIELD_NUMBER, number]
                yield f"| {request} | {response} | {comment} |"

    def types(self) -> Iterator[str]:
        if self.file.message_type:
            yield f"\n## Types in {Path(self.file.name).name}"
        for index, enum in enumerate(self.file.enum_type):
            yield from self.enum(enum, (self.file.ENUM_TYPE_FIELD_NUMBER, index))
        for index, message in enumerate(self.file.message_type):
            yield from self.message(message, (self.file.MESSAGE_TYPE_FIELD_NUMBER, index))

    def enum(self, enum: EnumDescriptorProto, place: Place) -> Iterator[str]:
        yield f"\n### {enum.name}\n\n{self.comments[place]}\n\n| Value | Meaning |\n|---|---|"
        for index, value in enumerate(enum.value):
            yield f"| `{value.name}` | {self.comments[*place, enum.VALUE_FIELD_NUMBER, index]} |"

    def message(self, message: DescriptorProto, place: Place, parent: str = "") -> Iterator[str]:
        yield f"\n### {parent}{message.name}\n\n{self.comments[place]}"
        if message.field:
            yield "\n| Field | Type | Meaning |\n|---|---|---|"
        for index, field in enumerate(message.field):
            comment = self.comments[*place, message.FIELD_FIELD_NUMBER, index]
            yield f"| `{field.name}` | {type_of(field, message)} | {comment} |"
        for index, nested in enumerate(message.nested_type):
            if not nested.options.map_entry:
                inside = (*place, message.NESTED_TYPE_FIELD_NUMBER, index)
                yield from self.message(nested, inside, f"{message.name}.")


def link(type_name: str, text: str = "") -> str:
    if not type_name.startswith(".redrive.v1."):
        return type_name.rpartition(".")[2]
    name = type_name.removeprefix(".redrive.v1.")
    return f"[{text or name}](#{name.lower().replace('.', '')})"


def type_of(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map of " + " to ".join(type_of(part, entry) for part in entry.field)
    name = link(field.type_name) or field.Type.Name(field.type).removeprefix("TYPE_").lower()
    if field.label == field.LABEL_REPEATED:
        return f"repeated {name}"
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return name


def main() -> None:
    descriptors = (ROOT / "proto/redrive/v1/descriptors.binpb").read_bytes()
    files = [Reference(file) for file in FileDescriptorSet.FromString(descriptors).file]
    services = [line for file in files for line in file.services()]
    types = [line for file in files for line in file.types()]
    text = INTRODUCTION + "\n".join([*services, *types]) + "\n"
    if "--check" not in sys.argv:
        PAGE.write_text(text, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != text:
        sys.exit("docs/api.md is out of date; run `make proto`")


if __name__ == "__main__":
    main()
