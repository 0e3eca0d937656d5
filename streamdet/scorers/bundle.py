"""Model bundles: a folder of ONNX files and a JSON manifest."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamdet import leftovers
from streamdet.errors import StreamdetError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
KINDS = ("default", "cascade", "graph", "cfar")
_PACKAGE = Path(__file__).parents[1]
# The wheel holds the bundles inside the package, and a checkout holds them beside it.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


@dataclass(frozen=True)
class Bundle:
    """A model: its manifest and the bytes of its ONNX graphs."""

    name: str
    manifest: dict[str, Any]
    graphs: dict[str, bytes] = field(repr=False)
    _sessions: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        *,
        kind: str,
        features: dict[str, Any],
        graphs: dict[str, bytes],
        calibration: list[dict[str, Any]] | None = None,
        training: dict[str, Any] | None = None,
    ) -> Bundle:
        """A bundle in memory. Without a calibration it scores, but its threshold starts blind."""
        manifest = {
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "features": features,
            "sha256": {name: hashlib.sha256(graph).hexdigest() for name, graph in graphs.items()},
            "training": training or {},
            "calibration": calibration or [],
        }
        return cls(kind, manifest, graphs)

    @property
    def kind(self) -> str:
        return self.manifest["kind"]

    @property
    def features(self) -> dict[str, Any]:
        return self.manifest["features"]

    def session(self, name: str) -> Any:
        """The ONNX Runtime session of one graph. It runs on its caller's thread alone."""
        if name not in self._sessions:
            if name not in self.graphs:
                raise StreamdetError(f"the model {self.name} lacks {name}")
            self._sessions[name] = onnx_session(self.graphs[name])
        return self._sessions[name]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Bundle, (self.name, self.manifest, self.graphs)  # sessions cannot be copied


def onnx_session(graph: bytes) -> Any:
    """A session with no threads of its own, which would spin between hops."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def load_bundle(model: str | os.PathLike[str] | Bundle) -> Bundle:
    """Open a shipped model by name, or a bundle's folder, and check it."""
    if isinstance(model, Bundle):
        return model
    folder = SHIPPED / model if model in KINDS else Path(model).expanduser()
    if not (folder / MANIFEST).is_file():
        raise StreamdetError(
            f"no model {os.fspath(model)!r}: give one of {', '.join(KINDS)}, "
            f"or a folder that holds a {MANIFEST}"
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] != FORMAT_VERSION:
            raise ValueError(
                f"it has format version {manifest['format_version']!r}, "
                f"and this release reads {FORMAT_VERSION}"
            )
        if manifest["kind"] not in KINDS:
            raise ValueError(f"its kind {manifest['kind']!r} is not one of {', '.join(KINDS)}")
        parts = {key: manifest[key] for key in ("kind", "features", "calibration", "training")}
        graphs = {name: (folder / Path(name).name).read_bytes() for name in manifest["sha256"]}
        for name, digest in Bundle.of(graphs=graphs, **parts).manifest["sha256"].items():
            if digest != manifest["sha256"][name]:
                raise ValueError(f"{name} does not match its hash in the manifest")
    except KeyError as error:
        raise StreamdetError(f"cannot use the model {folder}: {MANIFEST} lacks {error}") from None
    except (ValueError, TypeError, OSError) as error:
        raise StreamdetError(f"cannot use the model {folder}: {error}") from None
    return Bundle(os.fspath(model), manifest, graphs)


def check_destination(out_dir: str | os.PathLike[str]) -> None:
    """Refuse a place where saving a bundle would destroy something."""
    out = Path(out_dir)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise StreamdetError(f"{out} exists and is not an empty folder: remove it or name another")


def save_bundle(out_dir: str | os.PathLike[str], **parts: Any) -> Bundle:
    """Write the bundle that `Bundle.of(**parts)` gives. It appears whole or not at all."""
    check_destination(out_dir)
    bundle, out = Bundle.of(**parts), Path(out_dir).resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with leftovers.temporary_folder(out.parent, f".{out.name}.") as scratch:
        staged = scratch / "bundle"
        staged.mkdir()
        for name, graph in bundle.graphs.items():
            (staged / name).write_bytes(graph)
        (staged / MANIFEST).write_text(json.dumps(bundle.manifest, indent=1) + "\n")
        staged.replace(out)
    return load_bundle(out)
