"""Use a server of the toy models through its usual clients: clients.py ADDRESS ADDRESS_THAT_NEEDS_A_KEY."""

import sys
import unittest
import urllib.request
from collections.abc import Iterator
from typing import Any

import numpy as np
import openai
import tritonclient.grpc
import tritonclient.http
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.grpc import service_pb2
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

ADDRESS, GUARDED = sys.argv[1:3]
KEY = {"authorization": "Bearer secret"}
NUMBERS = [
    f"{kind}{bits}" for kind in ("uint", "int", "float") for bits in (8, 16, 32, 64) if (kind, bits) != ("float", 8)
]


def matrices() -> Iterator[Any]:
    for name in NUMBERS:
        limits: Any = np.finfo(name) if "float" in name else np.iinfo(name)
        yield np.array([[limits.min, limits.max, 0], [1, 2, 3]], name)
    yield np.array([[True, False, True]])
    yield np.array([[np.nan, -np.inf, 0.1]], np.float32)
    yield np.array([[b"01234", b""], ["é😀".encode(), b"NA"]], object)
    yield np.zeros((0, 3), np.float32)


class Triton(unittest.TestCase):
    """What the clients for HTTP and for gRPC have in common."""

    api: Any = tritonclient.http
    bad, missing, unauthorized = "400", "404", "401"
    as_json: dict[str, bool] = {}

    def setUp(self) -> None:
        self.client = self.api.InferenceServerClient(ADDRESS)
        self.addCleanup(self.client.close)

    def tensor(self, name: str, x: Any, **how: bool) -> Any:
        given = self.api.InferInput(name, list(x.shape), np_to_triton_dtype(x.dtype))
        return given.set_data_from_numpy(x, **how)

    def refused(self, status: str, text: str, call: Any, *args: Any, **options: Any) -> None:
        with self.assertRaises(InferenceServerException) as caught:
            call(*args, **options)
        self.assertIn(status, caught.exception.status())
        self.assertIn(text, caught.exception.message())

    def test_health_and_metadata(self) -> None:
        client = self.client
        self.assertTrue(client.is_server_live() and client.is_server_ready() and client.is_model_ready("lookup", "1"))
        self.assertFalse(client.is_model_ready("none") or client.is_model_ready("lookup", "2"))
        self.assertIn("binary_tensor_data", client.get_server_metadata(**self.as_json)["extensions"])
        name = client.get_model_metadata("lookup", **self.as_json)["outputs"][0]
        self.assertEqual((name["name"], name["datatype"], int(name["shape"][0])), ("name", "BYTES", -1))
        for x in matrices():
            datatype = np_to_triton_dtype(x.dtype)
            config = client.get_model_config(datatype, **self.as_json)
            for (port,) in (config.get("config", config)[side] for side in ("input", "output")):
                self.assertEqual(port["data_type"], "TYPE_" + datatype.replace("BYTES", "STRING"))
                self.assertEqual([int(size) for size in port["dims"]], [-1, -1])
        self.assertIn("lookup", str(client.get_model_repository_index()))

    def test_each_datatype(self) -> None:
        for x in [*matrices(), np.array([[b"\xff\0"]], object), np.ones((1500, 1000), np.float32)]:
            y = self.client.infer(np_to_triton_dtype(x.dtype), [self.tensor("x", x)]).as_numpy("y")
            np.testing.assert_array_equal(y, x.T, strict=True)

    def test_chosen_outputs_and_scalars(self) -> None:
        inputs = [self.tensor("scale", np.array(2, np.float32)), self.tensor("i", np.array([1, 0]))]
        result = self.client.infer("lookup", inputs, "1", [self.api.InferRequestedOutput("name")], request_id="7")
        self.assertEqual(result.as_numpy("name").tolist(), ["één".encode(), b"zero"])
        self.assertIsNone(result.as_numpy("value"))
        self.assertEqual(result.get_response(**self.as_json)["id"], "7")
        self.assertEqual(self.client.infer("lookup", inputs).as_numpy("value").tolist(), [2, 0])

    def test_errors(self) -> None:
        infer, scale = self.client.infer, self.tensor("scale", np.array(2, np.float32))
        good = [scale, self.tensor("i", np.array([1]))]
        self.refused(self.missing, 'there is no model "none"', infer, "none", good)
        self.refused(self.bad, '"i"', infer, "lookup", [scale])
        self.refused(self.bad, "int32", infer, "lookup", [scale, self.tensor("i", np.array([1], np.int32))])
        self.refused(self.bad, "9", infer, "lookup", [scale, self.tensor("i", np.array([9]))])
        classes = [self.api.InferRequestedOutput("value", class_count=1)]
        self.refused(self.bad, "classification", infer, "lookup", good, outputs=classes)
        self.refused("", "cannot load", self.client.load_model, "lookup")

    def test_key_and_deadline(self) -> None:
        with self.api.InferenceServerClient(GUARDED) as client:
            quick, slow = ([self.tensor("x", np.array([[n]], np.float32))] for n in (1, 1234))
            self.assertTrue(client.is_server_ready())
            self.refused(self.unauthorized, "API key", client.infer, "m", quick)
            self.assertEqual(client.infer("m", quick, headers=KEY).as_numpy("y"), 1)
            self.refused("", "deadline", client.infer, "m", slow, headers=KEY, timeout=10_000)


class HTTP(Triton):
    def test_json(self) -> None:
        outputs = [self.api.InferRequestedOutput("y", binary_data=False)]
        for x in matrices():
            result = self.client.infer(
                np_to_triton_dtype(x.dtype), [self.tensor("x", x, binary_data=False)], "", outputs
            )
            want = np.vectorize(bytes.decode, [object])(x) if x.dtype == object else x
            np.testing.assert_array_equal(result.as_numpy("y"), want.T, strict=True)

    def test_compression(self) -> None:
        for name in ("gzip", "deflate"):
            inputs = [self.tensor("x", np.array([[5]]))]
            self.assertEqual(self.client.infer("INT64", inputs, request_compression_algorithm=name).as_numpy("y"), 5)


class GRPC(Triton):
    api = tritonclient.grpc
    bad, missing, unauthorized = "INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED"
    as_json = {"as_json": True}

    def test_typed_contents(self) -> None:
        fields = {"bool": "bool", "object": "bytes", "float32": "fp32", "float64": "fp64"}
        fields |= {name: name if "64" in name else name.rstrip("123468") for name in NUMBERS if "int" in name}
        for x in (x for x in matrices() if x.dtype != np.float16):
            datatype, contents = np_to_triton_dtype(x.dtype), {f"{fields[x.dtype.name]}_contents": x.ravel().tolist()}
            tensor = {"name": "x", "datatype": datatype, "shape": x.shape, "contents": contents}
            response = self.client._client_stub.ModelInfer(
                service_pb2.ModelInferRequest(model_name=datatype, inputs=[tensor])
            )
            np.testing.assert_array_equal(self.api.InferResult(response).as_numpy("y"), x.T, strict=True)

    def test_compression_limits_and_other_methods(self) -> None:
        for name in ("gzip", "deflate"):
            inputs = [self.tensor("x", np.full((1, 1000), 5))]
            self.assertEqual(self.client.infer("INT64", inputs, compression_algorithm=name).as_numpy("y").sum(), 5000)
        self.refused("UNIMPLEMENTED", "not supported", self.client.get_inference_statistics)
        with self.api.InferenceServerClient(GUARDED) as client:
            large, slow = [self.tensor("x", np.ones((5 << 20, 1), np.float32))], np.array([[1234]], np.float32)
            self.refused("RESOURCE_EXHAUSTED", "larger", client.infer, "m", large, headers=KEY)
            self.refused("DEADLINE", "", client.infer, "m", [self.tensor("x", slow)], headers=KEY, client_timeout=0.05)


del Triton


class OpenAI(unittest.TestCase):
    def setUp(self) -> None:
        self.client = openai.OpenAI(base_url=f"http://{GUARDED}/v1", api_key="secret")
        self.addCleanup(self.client.close)

    def test_models(self) -> None:
        self.assertIn("encoder", [model.id for model in self.client.models.list()])
        self.assertEqual(self.client.models.retrieve("decoder").id, "decoder")

    def test_embeddings(self) -> None:
        want = [np.array(mean) / np.hypot(*mean) for mean in ([3, 1], [2.5, 0.5])]
        for options in ({}, {"encoding_format": "float"}):
            result = self.client.embeddings.create(model="encoder", input=["a", ""], **options)
            np.testing.assert_allclose([item.embedding for item in result.data], want, atol=1e-6)
            self.assertEqual(([item.index for item in result.data], result.usage.total_tokens), ([0, 1], 5))

    def test_chat(self) -> None:
        chat = {"model": "decoder", "messages": [{"role": "user", "content": "b"}], "max_completion_tokens": 4}
        whole = self.client.chat.completions.create(**chat)
        (choice,) = whole.choices
        self.assertEqual((len(choice.message.content.split()), choice.finish_reason), (4, "length"))
        *chunks, last = self.client.chat.completions.create(**chat, stream=True, stream_options={"include_usage": True})
        self.assertEqual("".join(chunk.choices[0].delta.content or "" for chunk in chunks), choice.message.content)
        self.assertEqual((chunks[-1].choices[0].finish_reason, last.usage), ("length", whole.usage))

    def test_errors(self) -> None:
        embed = self.client.embeddings.create
        self.assertRaisesRegex(openai.NotFoundError, "there is no model", embed, model="none", input="a")
        self.assertRaisesRegex(openai.BadRequestError, "cannot embed", embed, model="decoder", input="a")
        with self.assertRaisesRegex(openai.BadRequestError, "messages"):
            self.client.chat.completions.create(model="decoder", messages=[], stream=True)
        self.assertRaises(openai.AuthenticationError, self.client.with_options(api_key="wrong").models.list)

    def test_metrics_are_in_the_format_of_prometheus(self) -> None:
        self.client.embeddings.create(model="encoder", input="a")
        with urllib.request.urlopen(urllib.request.Request(f"http://{GUARDED}/metrics", headers=KEY)) as response:
            samples = [s for family in text_string_to_metric_families(response.read().decode()) for s in family.samples]
        labels = {"model": "encoder", "endpoint": "embeddings", "le": "+Inf"}
        self.assertTrue([s for s in samples if s[:2] == ("weft_request_duration_seconds_bucket", labels) and s.value])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
