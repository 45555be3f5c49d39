"""Run manifests as files."""

from bridgecontract.base.files import FilePath
from bridgecontract.records.manifest import RunManifest
from bridgecontract.release.storage import read_record, write_record


def save_manifest(manifest: RunManifest, path: FilePath) -> None:
    """Write the manifest as JSON, to be committed before the run starts.

    Args:
        manifest: The plan of the run.
        path: The JSON file.
    """
    write_record(manifest, path)


def load_manifest(path: FilePath) -> RunManifest:
    """Read a manifest file. A malformed one raises an error that names the field.

    Args:
        path: The JSON file.
    """
    return read_record(RunManifest, path)
