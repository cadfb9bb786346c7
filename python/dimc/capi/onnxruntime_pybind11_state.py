"""The names that programs import from the module of this name in `onnxruntime`.

dimc does not sort its errors as ONNX Runtime does, so most of the names catch any `dimc.Error`.
"""

# Not relative, since a program may have put this package in `sys.modules` under the other name.
from dimc.errors import Error, Unsupported
from dimc.session import *  # noqa: F403

Fail = InvalidArgument = InvalidGraph = InvalidProtobuf = RuntimeException = EngineError = EPFail = Error
DeviceReset = ModelLoadCanceled = ModelLoaded = ModelRequiresCompilation = NoModel = NotFound = Error
NoSuchFile = FileNotFoundError
NotImplemented = Unsupported
