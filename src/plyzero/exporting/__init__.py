"""Writing an agent's network as ONNX."""

from plyzero.exporting.api import ExportResult, export

__all__ = ["ExportResult", "export"]
