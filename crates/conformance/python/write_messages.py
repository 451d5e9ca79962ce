"""Writes a message of each schema type that Pulsar's Python client has, twice in each codec.

Takes the service URL, what the topics' names begin with and, if the cluster needs one, a token file.
"""

import sys
from pathlib import Path

import pulsar
from pulsar import schema

TEXT = "Zoë <日本> 😀"
CODECS = ["NONE", "LZ4", "ZLib", "ZSTD", "SNAPPY"]


class Order(schema.Record):
    id = schema.Long()
    customer = schema.String()
    items = schema.Array(schema.String())


def main(url: str, prefix: str, token_file: str = "") -> None:
    token = Path(token_file).read_text().strip() if token_file else None
    client = pulsar.Client(url, authentication=token and pulsar.AuthenticationToken(token))
    order = Order(id=2**53 + 1, customer=TEXT, items=["tea", "cup"])
    samples = {
        "bytes": (schema.BytesSchema(), b"\x00\x01\xff"),
        "string": (schema.StringSchema(), TEXT),
        "json": (schema.JsonSchema(Order), order),
        "avro": (schema.AvroSchema(Order), order),
    }
    for kind, (own, value) in samples.items():
        for index, codec in enumerate(CODECS):
            producer = client.create_producer(
                prefix + kind,
                schema=own,
                compression_type=getattr(pulsar.CompressionType, codec),
                batching_enabled=(index + len(kind)) % 2 == 0,
            )
            for _ in range(2):
                producer.send_async(value, lambda *_: None, properties={"codec": codec, TEXT: TEXT})
            producer.flush()
            producer.close()
    client.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
