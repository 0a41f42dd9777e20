"""Serve a model with KServe's Python server on ONNX Runtime: serving_peer.py MODEL PORT WORKERS.

With 0 workers it speaks gRPC, which KServe does in one process. Its own main function listens on every interface,
so its parts are put together here, on loopback and without the log of each request.
"""

import asyncio
import logging
import os
import socket
import sys
import warnings
from typing import Any

import grpc
import kserve
import onnxruntime
from kserve.model_repository import ModelRepository
from kserve.protocol.dataplane import DataPlane
from kserve.protocol.grpc import grpc_predict_v2_pb2_grpc
from kserve.protocol.grpc.servicer import InferenceServicer
from kserve.protocol.model_repository_extension import ModelRepositoryExtension
from kserve.protocol.rest.server import RESTServer


class Model(kserve.Model):
    def __init__(self, path: str) -> None:
        super().__init__("model")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # More would spin while Python needs the cores.
        self.session = onnxruntime.InferenceSession(path, options)
        self.ready, self.enable_latency_logging = True, False

    async def predict(self, request: Any, headers: Any = None, response_headers: Any = None) -> Any:
        (y,) = self.session.run(None, {tensor.name: tensor.as_numpy() for tensor in request.inputs})
        output = kserve.InferOutput("output", list(y.shape), "FP32")
        output.set_data_from_numpy(y, binary_data=request.use_binary_outputs)
        return kserve.InferResponse(request.id, self.name, [output], use_binary_outputs=request.use_binary_outputs)


def parts(path: str) -> tuple[Any, Any]:
    models = ModelRepository()
    models.update(Model(path))
    return DataPlane(models), ModelRepositoryExtension(models)


async def serve_grpc(path: str, port: int) -> None:
    server = grpc.aio.server()
    grpc_predict_v2_pb2_grpc.add_GRPCInferenceServiceServicer_to_server(InferenceServicer(*parts(path)), server)
    server.add_insecure_port(f"127.0.0.1:{port}")
    await server.start()
    await server.wait_for_termination()


def main() -> None:
    path, port, workers = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")
    if workers == 0:
        asyncio.run(serve_grpc(path, port))
        return
    for _ in range(workers - 1):
        if os.fork() == 0:
            break
    # Each worker has its own socket, so that the kernel spreads the connections evenly.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    listener.bind(("127.0.0.1", port))
    RESTServer("kserve.model_server:app", *parts(path), port).run([listener])


if __name__ == "__main__":
    main()
