"""Checks request bodies against Microsoft's OpenAPI files.

A JSON Schema library cannot read them: they inherit through `allOf` while forbidding additional
properties, choose subtypes by discriminator, and the service ignores the case of enums.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from .wire import Json

JOBS = "aml-2023-10-01-jobs-assets.json"
COMPUTES = "aml-2023-10-01-computes-workspaces.json"
COMPUTES_2021 = "aml-2021-03-01-preview-computes.json"
COMPUTES_PREVIEW = "aml-2023-08-01-preview-computes.json"
BATCH = "batch-2023-05-01.17.0-data-plane.json"
HISTORY = "aml-run-history.json"
RENAMED = {
    "types.json": "common-types-v3.json",
    "managedidentity.json": "common-types-v3-managedidentity.json",
    "machineLearningServices.json": COMPUTES,
}
# In the stable schemas since the versions of the files.
LATER_MEMBERS = {"dockerargslist", "containerhostbatchbindmounts"}
TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}


class Mismatch(ValueError):
    pass


@cache
def _document(path: Path) -> Json:
    document: Json = json.loads(path.read_bytes())
    return document


def _definitions(path: Path) -> Json:
    document = _document(path)
    definitions: Json = document.get("definitions") or document["components"]["schemas"]
    return definitions


def _follow(path: Path, reference: str) -> tuple[Path, str]:
    file, _, pointer = reference.partition("#")
    return path.with_name(RENAMED[Path(file).name]) if file else path, pointer.rpartition("/")[2]


@cache
def _flattened(path: Path, name: str) -> Json:
    """A definition with what it inherits. Each property is paired with the file that its references start from."""
    schema = _definitions(path)[name]
    flat: Json = {"members": {}, "required": [], "ancestors": [name]}
    for parent in schema.get("allOf", []):
        inherited = _flattened(*_follow(path, parent["$ref"]))
        flat["members"] |= inherited["members"]
        flat["required"] += inherited["required"]
        flat["ancestors"] += inherited["ancestors"]
    flat["members"] |= {key: (path, member) for key, member in schema.get("properties", {}).items()}
    flat["required"] += schema.get("required", [])
    return dict(schema) | flat


@cache
def _subtypes(path: Path, base: str) -> dict[str, str]:
    return {
        schema["x-ms-discriminator-value"].lower(): name
        for name, schema in _definitions(path).items()
        if "x-ms-discriminator-value" in schema and base in _flattened(path, name)["ancestors"]
    }


class Check:
    """Preview versions have members that the files lack, so with `preview` unknown members pass.

    Batch refuses unknown members although its file does not say so, which is what `closed` is for.
    """

    def __init__(self, preview: bool, closed: bool = False) -> None:
        self.preview = preview
        self.closed = closed

    def definition(self, path: Path, name: str, value: Any, where: str) -> None:
        schema = _flattened(path, name)
        if isinstance(value, dict) and (key := schema.get("discriminator")):
            subtype = _subtypes(path, name).get(str(value.get(key)).lower())
            if subtype is None:
                raise Mismatch(f"{where}.{key}: '{value.get(key)}' is not a kind of {name}")
            schema = _flattened(path, subtype)
        self._value(path, schema, value, where)

    def _value(self, path: Path, schema: Json, value: Any, where: str) -> None:
        if value is None:
            if not (schema.get("x-nullable") or schema.get("nullable") or self.preview):
                raise Mismatch(f"{where} must not be null")
        elif "$ref" in schema:
            self.definition(*_follow(path, schema["$ref"]), value, where)
        elif "type" in schema and type(value) not in TYPES[schema["type"]]:
            # azure-ai-ml sends numbers for strings (hash_version, environment variables), so the service takes them.
            if not (schema["type"] == "string" and isinstance(value, int | float)):
                raise Mismatch(f"{where} must be of type {schema['type']}")
        elif isinstance(value, dict):
            self._object(path, schema, value, where)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self._value(path, schema.get("items", {}), item, f"{where}[{index}]")
        elif isinstance(value, str):
            if "enum" in schema and value.lower() not in (choice.lower() for choice in schema["enum"]):
                raise Mismatch(f"{where}: '{value}' is not one of {', '.join(schema['enum'])}")
            if len(value) < schema.get("minLength", 0) or not re.search(schema.get("pattern", ""), value):
                raise Mismatch(f"{where}: '{value}' is empty or does not match {schema.get('pattern')}")

    def _object(self, path: Path, schema: Json, value: Json, where: str) -> None:
        members = schema.get("members") or {key: (path, one) for key, one in schema.get("properties", {}).items()}
        others = schema.get("additionalProperties", not self.closed)
        for key in schema.get("required", []):
            if value.get(key) is None:
                raise Mismatch(f"{where}.{key} is required")
        for key, item in value.items():
            if key in members:
                self._value(members[key][0], members[key][1], item, f"{where}.{key}")
            elif isinstance(others, dict):
                self._value(path, others, item, f"{where}.{key}")
            elif not others and not self.preview and key.lower() not in LATER_MEMBERS:
                raise Mismatch(f"Could not find member '{key}' on {where}")


class Specifications:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def check(self, file: str, definition: str, body: Json, preview: bool = False, closed: bool = False) -> None:
        if self.folder:
            Check(preview, closed).definition(self.folder / file, definition, body, "body")

    def members(self, file: str, definition: str) -> set[str]:
        """Empty without the files."""
        return set(_flattened(self.folder / file, definition)["members"]) if self.folder else set()
